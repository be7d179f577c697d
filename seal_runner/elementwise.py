"""Lets one piece of arithmetic serve both a single prediction and a million of them.

The runner has no NumPy, and the site cannot afford a Python loop over its rows. So the label mapping and the decision
rule are written for *columns*: each label's score is either one float or a NumPy array with an entry for each row.
Beyond the usual operators they use only what ``Elementwise`` names. Pass ``FLOATS`` for floats, or ``numpy`` itself.
"""

from __future__ import annotations

from typing import Any, Protocol

Column = Any
"""A float or a bool, or an array of shape (rows,) of them."""


class Elementwise(Protocol):
    def where(self, condition: Column, if_true: Column, if_false: Column, /) -> Column: ...

    @property
    def maximum(self) -> Any: ...


class _Floats:
    maximum = staticmethod(max)

    @staticmethod
    def where(condition: bool, if_true: Column, if_false: Column, /) -> Column:
        return if_true if condition else if_false


FLOATS: Elementwise = _Floats()

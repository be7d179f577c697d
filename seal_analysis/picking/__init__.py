"""Chooses the rows that a model has most to learn from.

`pick_rows` is the way in. It runs these steps, each in a module of its own:

1. `pool` leaves out copies, and bounds the number of rows that are looked at.
2. `helper` fits a second model, on embeddings and words, which says what each row's label probably is.
3. `worth` turns that into what there is to gain on each row.
4. `leaning` finds the rows that are like a weak slice.
5. `spread` picks rows that each stand for many valuable ones, and `reasons` explains each in words.

`from_texts.pick_from_texts` does the whole of `seal pick`, with the random share and the embedding.

In array shapes, n counts all rows, k the rows of the pool, m the training rows, c the labels, and d the dimensions of
an embedding.
"""

from seal_analysis.picking.choosing import RANDOM_SHARE, PickedRow, pick_rows
from seal_analysis.picking.helper import TrainingRows

__all__ = ["RANDOM_SHARE", "PickedRow", "TrainingRows", "pick_rows"]

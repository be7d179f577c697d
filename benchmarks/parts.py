"""Running the parts of a benchmark that are named on the command line."""

import argparse
from collections.abc import Callable, Sequence


def run_parts(parser: argparse.ArgumentParser, parts: Sequence[Callable[..., None]]) -> None:
    """Each part is called with the parser's other options as keywords."""
    named = {part.__name__: part for part in parts}
    parser.add_argument("parts", nargs="*", help=f"any of {', '.join(named)}; by default, all")
    options = vars(parser.parse_args())
    wanted = options.pop("parts")
    if unknown := set(wanted) - set(named):
        parser.error(f"unknown part: {', '.join(unknown)}")
    for name in wanted or named:
        named[name](**options)

"""The time to draw cases from a template, which should not depend on how many fillings it has."""

import time

from suites.methods.generation import Setting, generate
from suites.methods.recipes import MAX_CASES, Pattern, Recipe


def main() -> None:
    setting = Setting("classification", ["yes"], {})
    for length in (10, 100):
        words = dict.fromkeys("abcdef", ", ".join(f"word{n}" for n in range(length)))
        for size in (12, MAX_CASES):
            recipe = Recipe(patterns=[Pattern(["{a} {b} {c} {d} {e} {f}"])], expect=["yes"], words=words, size=size)
            started = time.process_time()
            made = generate(recipe, setting)
            spent = 1000 * (time.process_time() - started)
            print(f"{len(made.cases):>6,} of {made.possible:.0e} fillings: {spent:6.1f} ms of CPU")


if __name__ == "__main__":
    main()

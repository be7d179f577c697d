import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

from seal_analysis.cell_numbers import parse_column, parse_number, parse_score


@pytest.mark.parametrize(
    ("cells", "numbers"),
    [
        (["4,5", "1,234", "1.234", "1.234,5", "7"], [4.5, 1.234, 1234, 1234.5, 7]),
        (["4.5", "1,234", "1.234", "1,234.5"], [4.5, 1234, 1.234, 1234.5]),
        (["1,234", "12"], [1234, 12]),
        (["1,234", "0,123"], [1.234, 0.123]),
        (["1.234", "1.234.567"], [1234, 1234567]),
        (["4,5", "3.5"], [4.5, 3.5]),
        (["1\u202f234,5", "1'234.5", "1,23,456.5"], [1234.5, 1234.5, 123456.5]),
        (["-$4.50", "$-4.50", "4,50 €", "CHF 3", "15 %", "−2", "1e3"], [-4.5, -4.5, 4.5, 3, 15, -2, 1000]),
    ],
)
def test_the_column_decides_what_a_mark_means(cells, numbers):
    assert parse_column(cells) == numbers


@pytest.mark.parametrize("cell", ["", "nan", "inf", "1e999", "1,2,3", "25.12.2026", "2026-12-25", "A12", "3 cats", "$"])
def test_what_is_not_a_number(cell):
    assert math.isnan(parse_number(cell))


def test_a_score_has_no_thousands():
    assert [parse_score(cell) for cell in ("1,234", "1.234", "50 %", "'-0.5", 2)] == [1.234, 1.234, 0.5, -0.5, 2]


@given(st.lists(st.integers(-(10**11), 10**11)), st.sampled_from([",.", ".,", " ,", "'."]))
def test_amounts_are_read_back_in_any_locale(cents, marks):
    cells = [f"{amount / 100:,.2f}".translate(str.maketrans(",.", marks)) for amount in cents]
    assert parse_column(cells) == [amount / 100 for amount in cents]


@given(st.text("0123456789.,'+-eE%$ ", max_size=12) | st.text())
def test_any_cell_is_a_finite_number_or_nan(cell):
    assert not math.isinf(parse_number(cell))
    assert not math.isinf(parse_score(cell))

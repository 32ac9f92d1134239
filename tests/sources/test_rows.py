"""The quick ways with rows and cursors give what the plain ones do."""

from datetime import UTC, datetime
from decimal import Decimal

import pytest
from hypothesis import given
from hypothesis import strategies as st

from monitor.batch import ROW, connect
from monitor.sources import rows
from monitor.sources.rows import ListRows, load_rows
from monitor.sources.watermark import highest, rank

PLAIN = [7, 7.0, 0.1 + 0.2, 1e22, 1e-7, 2**70, float("nan"), float("-inf"), True, None, "", 'é"\\\n\0😀']


def loaded(values, scratch):
    with connect(None) as db:
        load_rows(db, ListRows([(value,) for value in values]), ["a"], scratch)
        return [text for (text,) in db.execute(f"SELECT a FROM raw ORDER BY {ROW}").fetchall()]


@pytest.mark.parametrize(
    ("other", "text"),
    [
        (datetime(2026, 5, 31, 22, tzinfo=UTC), "2026-05-31 22:00:00+00:00"),
        (Decimal("1.50"), "1.50"),
        (b"\1", "1"),
        (b"a\xff", "a\\xff"),
        ("\ud800", "?"),
        ({"a": [1]}, '{"a":[1]}'),
    ],
)
def test_a_value_is_spelled_the_same_whatever_comes_with_it(tmp_path, other, text):
    assert loaded([*PLAIN, other], tmp_path) == [*loaded(PLAIN, tmp_path), text]


@pytest.mark.parametrize("values", [[], [str(n) for n in range(25)], ["a", "x" * 40_000_000]], ids=len)
def test_rows_keep_their_order_and_leave_no_file(tmp_path, monkeypatch, values):
    monkeypatch.setattr(rows, "_FILE_ROWS", 2)
    (scratch := tmp_path / "a=[1]*'").mkdir()
    assert loaded(values, scratch) == values
    assert not list(scratch.iterdir())


TIMES = st.datetimes(timezones=st.none() | st.just(UTC))
KINDS = [
    TIMES.map(str),
    st.dates().map(str) | st.sampled_from(["20260531", "2026-W01-1", "2026-05-31T22:30+02:00", "2026-05-31T21:00Z"]),
    st.integers(-5, 10**31) | st.booleans(),
    TIMES | st.none() | st.text(max_size=3) | st.integers() | st.floats(allow_nan=False),
]


@given(st.one_of([st.lists(kind, max_size=4) for kind in KINDS]))
def test_the_highest_cursor_value_is_the_one_that_ranks_highest(values):
    assert highest(values) == max((value for value in values if value is not None), key=rank, default=None)

"""Whatever our own parsers are given, they return a right value or refuse it in their own words."""

import csv
import io
import json
import math
import os
from contextlib import suppress
from datetime import UTC, datetime, timedelta, timezone
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest.mock import patch

from hypothesis import example, given, settings
from hypothesis import strategies as st

from monitor import spelling
from monitor.batch import PART, Part, connect, literals
from monitor.config.load import load_config
from monitor.config.sources import Columns, FilesSource
from monitor.counted import count_file
from monitor.counting.casts import Column
from monitor.counting.dates import DateOrders
from monitor.counting.rules import RowRules
from monitor.errors import InputError
from monitor.sources.files import content, lines, text
from monitor.sources.files.cursor import Position
from monitor.sources.files.dialect import Dialect
from monitor.sources.watermark import rank


def fuzz(examples):
    """PRIORWATCH_FUZZ=20 tries twenty times as many."""
    more = int(os.environ.get("PRIORWATCH_FUZZ", "1"))
    return settings(max_examples=examples * more, derandomize=True, database=None, deadline=None)


def made_of(*words, most=12):
    return st.lists(st.sampled_from(words), max_size=most).map(words[0][:0].join)


NUMBERS = made_of(
    *"0123456789.,-+eE% ", "999999999", "nan", "inf", "snan", "\uff11", "²", "_", "\u200b", "\u0301", "true"
)
DURATIONS = made_of(*"0159. wdhms-\n", "ms", "999999999", "٣")
TIMES = made_of(*"-/:.,TZ +W\0", "2026", "1970", "0001", "9999", "00", "01", "12", "31", "24", "60", " PM", "May", "é")
MOMENTS = st.datetimes(datetime(1970, 1, 3), datetime(2199, 12, 30), timezones=st.just(UTC))  # noqa: DTZ001


@fuzz(200)
@given(DURATIONS | NUMBERS | TIMES | st.text())
@example("-0")
def test_a_value_is_read_within_its_range_or_refused(text):
    ranges = {spelling.parse_duration: (0, 200 * 365 * spelling.DAY), spelling.parse_share: (0, 1)}
    for parse, (least, most) in ranges.items():
        try:
            value = parse(text)
        except ValueError as error:
            message = str(error)
        else:
            message = "is fine"
            assert least <= value <= most
            assert math.copysign(1, value) == 1
        assert message.startswith("is ")
    with suppress(ValueError):
        assert 1970 <= spelling.parse_time(text).year < 2200
    assert sorted([rank(text), rank("7"), rank("2026-05-01"), rank("x")])


@fuzz(100)
@given(st.lists(st.integers(0, 999), min_size=5, max_size=5), st.sampled_from(["", " "]))
def test_a_duration_is_the_sum_of_its_parts(amounts, space):
    text = space.join(f"{amount}{space}{unit}" for amount, unit in zip(amounts, "wdhms", strict=True))
    wanted = timedelta(**dict(zip(("weeks", "days", "hours", "minutes", "seconds"), amounts, strict=True)))
    assert spelling.parse_duration(text) == wanted.total_seconds()
    assert math.isclose(
        spelling.parse_duration(spelling.format_duration(wanted.total_seconds())), wanted.total_seconds(), rel_tol=0.03
    )


@fuzz(200)
@given(NUMBERS | st.text())
@example("¯")
def test_a_label_means_the_same_however_it_is_shown(label):
    meaning = spelling.canonical(label)
    for shown in (f" {label}\u00a0", f"\ufeff{label}", spelling.display(label), meaning):
        assert spelling.canonical(shown) == meaning
    assert spelling.quoted(label).isprintable()


@fuzz(200)
@given(st.integers(0, 10**40), st.integers(1, 9))
def test_different_numbers_are_different_labels(number, step):
    for spell in ("{}".format, lambda n: f"{n // 10**20}.{n % 10**20:020}"):
        assert spelling.canonical(spell(number)) != spelling.canonical(spell(number + step))


def read_times(texts):
    """As staging reads them, each as a file of its own."""
    with TemporaryDirectory() as folder, connect(Path(folder)) as db:
        db.execute(f"""
            SET TimeZone = 'UTC';
            CREATE TABLE raw AS SELECT unnest({literals(texts)}) AS t, unnest(range({len(texts)})) AS {PART}
        """)
        column, parts = Column("t"), [Part("f", index, None, False, str) for index in range(len(texts))]
        micros = f"coalesce({DateOrders().micros(db, column, parts)}, {column.micros(None)})"
        found = db.execute(f"SELECT CASE WHEN {Column.plausible('m')} THEN m END FROM (SELECT {micros} AS m FROM raw)")
        return [value for (value,) in found.fetchall()]


@fuzz(10)
@given(MOMENTS, st.integers(-12 * 4, 14 * 4), st.lists(TIMES | NUMBERS | st.text(), min_size=20))
def test_a_time_is_read_rightly_or_not_at_all_whatever_stands_beside_it(moment, quarters, rubbish):
    moment = moment.replace(microsecond=0)
    dates = ("%Y-%m-%d", "%Y/%m/%d", "%d.%m.%Y", "%d %b %Y", "%B %d, %Y", "%d/%m/%Y", "%m/%d/%Y", "%d-%m-%Y")
    texts = [moment.strftime(f"{date} {clock}") for date in dates for clock in ("%H:%M:%S", "%I:%M:%S %p")]
    texts.append(moment.astimezone(timezone(timedelta(minutes=15 * quarters))).isoformat())
    ambiguous = moment.day <= 12 and moment.day != moment.month
    micros = int(moment.timestamp()) * 10**6
    assert read_times(texts + rubbish)[: len(texts)] == [micros] * 10 + [None if ambiguous else micros] * 6 + [micros]


def pieces_of(data, chunk):
    with TemporaryDirectory() as name, patch.multiple(text, _CHUNK=chunk, _PIECE=3 * chunk, ROW_GROUP=chunk // 8 + 1):
        file = Path(name, "file")
        file.write_bytes(data)
        with content.open_content("f", file, FilesSource(path=file), ["actual"], True, Path(name)) as opened:
            pieces = list(opened.pieces(Position())) if opened.head else []
            return b"".join(piece.file.read_bytes() for piece in pieces), [piece.end for piece in pieces[-1:]]


BYTES = made_of(
    b"actual", b"0", b"1", b",", b";", b'"', b"\n", b"\r", b" ", b"\0", b"\xe9", b"\xef\xbb\xbf", b"{", most=30
)


@fuzz(200)
@given(st.sampled_from([b"", b"actual,b\n"]), BYTES, st.integers(3, 40))
def test_any_text_is_cut_the_same_whatever_the_size_of_a_chunk(header, body, chunk):
    with suppress(InputError):
        assert pieces_of(header + body, chunk) == pieces_of(header + body, 1000)


@fuzz(200)
@given(made_of(b"a", b",", b'"a,a"', b'""', b"\n", b" ", most=40))
def test_only_lines_with_the_wrong_number_of_fields_are_set_aside(text):
    text += b"\n"
    with patch.object(lines, "_FEW", 0):
        kept, named = lines.without_misshapen(text, text.count(b"\n"), Dialect(",", ("a", "b"), b"a,b"))
    for index, (before, after) in enumerate(zip(text.split(b"\n"), kept.split(b"\n"), strict=True)):
        if after != before:
            assert (after, index in named) == (b"", bool(before.strip(b" ,")))
            with suppress(csv.Error):
                assert len(next(csv.reader([before.decode()], strict=True))) != 2


NOTES = made_of("x", " ", ",", ";", "\t", '"', "\n", "é", "actual")


@fuzz(10)
@given(
    st.lists(st.tuples(NOTES, st.sampled_from("01"), st.sampled_from("01"), NOTES), min_size=1, max_size=8),
    st.lists(made_of("Report", " ", ",", ";", "2026"), max_size=3),
    st.sampled_from(",;\t|"),
    st.sampled_from(["\n", "\r\n"]),
    st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
)
def test_what_a_csv_writer_writes_under_any_titles_is_counted(rows, titles, delimiter, ending, quoting):
    text = io.StringIO()
    writer = csv.writer(text, delimiter=delimiter, lineterminator=ending, quoting=quoting)
    writer.writerows([("note", "Predicted", "actual", "more"), *rows])
    with TemporaryDirectory() as folder:
        file = Path(folder, "file")
        file.write_bytes(("".join(title + ending for title in titles) + text.getvalue()).encode())
        counts, _ = count_file(RowRules(FilesSource(path=file), Columns(), "audit"), ("0", "1"), 3600)
    wanted = [[sum(row[1:3] == (predicted, actual) for row in rows) for predicted in "01"] for actual in "01"]
    assert counts.tally().labelled[0].tolist() == wanted


KEYS = "name classes positive source path kind url where since columns segments bucket windows retention evaluation"
KEYS += " reference labels alerts counts recall prevalence from to learn maturity timezone encoding timestamp_format"
KEYS += " password_file urls records next max_size headers listen state_dir interval alertmanager web models <<"
SCALARS = st.sampled_from(["a", "b", "1d", "sql", "http", "~x/", "a\0", "http://[", "${", "", None, 0.5, "\ud800"])
VALUES = st.recursive(
    SCALARS | NUMBERS | TIMES,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from([*KEYS.split(), "a", "b"]), inner),
    max_leaves=5,
)


@fuzz(100)
@given(st.sampled_from(["root", "model", "source"]), st.sampled_from(KEYS.split()), VALUES, st.booleans())
def test_any_config_loads_or_gets_one_message(level, key, value, remote):
    source = {"kind": "http", "url": "http://127.0.0.1"} if remote else {"path": "a.csv"}
    model = {"name": "m", "classes": ["a", "b"], "source": source}
    root = {"models": [model]}
    {"root": root, "model": model, "source": source}[level][key] = value
    with TemporaryDirectory() as folder:
        Path(folder, "c").write_text(json.dumps(root))
        try:
            load_config(Path(folder, "c"))
        except InputError as error:
            message = str(error)
        else:
            return
    assert message.startswith(f"{folder}/c line 1: ")
    assert message.isprintable()

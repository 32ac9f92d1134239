"""Files that grow, rotate, are copied, rewritten or caught half-written. Rows here have no ids."""

import gzip
import json
import os
from types import SimpleNamespace

import duckdb
import pytest

from monitor.sources.files import content, prefixes, stores, text
from tests.support.site import ago

HEADER = "timestamp,predicted,actual\n"


def log(first, last, actual="good"):
    """One row for each minute from `first` to `last` hours ago, inclusive of the first only."""
    return "".join(f"{ago(seconds=s - 7)},good,{actual}\n" for s in range(first * 3600, last * 3600, -60))


def parquet(site, text, select="*"):
    source, target = site.write("scratch/source.csv", text), site.folder / "scratch/target.parquet"
    with duckdb.connect() as db:
        db.execute(f"COPY (SELECT {select} FROM '{source}') TO '{target}'")
    return target.read_bytes()


def json_lines(text):
    names, *records = (line.split(",") for line in text.splitlines())
    return "".join(json.dumps(dict(zip(names, record, strict=True))) + "\n" for record in records)


def test_every_format_is_read_plain_and_gzipped(site):
    for hour, name in enumerate(["a.csv", "b.csv.gz", "c.jsonl", "d.jsonl.gz", "e.parquet", "f.parquet.gz"], 1):
        text = HEADER + log(hour + 1, hour)
        site.write(name, parquet(site, text) if "parquet" in name else json_lines(text) if "json" in name else text)
    assert site.pull().cells() == {("good", "good"): 360}


@pytest.mark.parametrize("name", ["a.csv", "a.csv.gz"])
def test_appended_rows_are_added(site, name):
    site.write(name, HEADER + log(3, 2))
    site.pull()
    site.write(name, log(2, 1), append=True)
    metrics = site.pull()
    assert metrics.rows() == metrics("rows_read_total") == 120


def test_a_copy_a_restart_and_a_touch_count_nothing_twice(site):
    site.write("a.csv", HEADER + log(3, 1))
    site.write("b.csv", HEADER + log(3, 1))
    assert site.pull().rows() == 120
    site.restart()
    site.write("a.csv", HEADER + log(3, 1))
    site.write("c.csv.gz", HEADER + log(3, 1))
    site.write("early-copy.csv", HEADER + log(3, 2))
    assert site.pull().rows() == 120


@pytest.mark.parametrize("segments", [[], ["predicted"]])
def test_a_cumulative_export_owns_the_rows_that_it_repeats(site, segments):
    first = site.write("1.csv", HEADER + log(3, 2, ""))
    site.pull()
    site.write("2.csv", HEADER + log(3, 1, ""))
    assert site.pull().rows() == 120
    first.unlink()
    site.configure(segments=segments)
    assert site.pull().rows() == 120
    site.write("2.csv", HEADER + log(3, 1))
    assert site.pull().cells() == {("good", "good"): 120}


@pytest.mark.parametrize("names", ["abc", "cba"])
def test_a_run_of_one_row_is_no_sign_of_a_copy_unless_it_is_the_whole_of_both(site, names):
    row = f"{ago(days=1)[:10]},good,good\n"
    texts = {"a": row * 100, "b": row * 100, "c": row * 150 + log(2, 1)}
    for name in names:
        site.write(f"{name}.csv", HEADER + texts[name])
    assert site.pull().rows() == 310


def test_a_rewrite_that_adds_ids_replaces_the_rows_that_had_none(site):
    site.write("a.csv", HEADER + log(3, 1))
    site.pull()
    site.write("a.csv", "id," + HEADER + "".join(f"{n},{row}" for n, row in enumerate(log(3, 1).splitlines(True))))
    assert site.pull().rows() == 120


def test_a_restated_day_is_replaced_in_any_time_zone(site):
    site.configure(source={"path": "data", "timezone": "Asia/Kolkata"})
    for days in ((4, 3), (3, 2)):
        site.write("a.csv", HEADER + "".join(f"{ago(days=day)[:10]},good,good\n" * 10 for day in days))
        metrics = site.pull()
    assert metrics.rows() == 30


@pytest.mark.parametrize(("new", "rows"), [(log(3, 1), 480), (f"{ago(4)},good,good\n" + log(2, 1), 481)])
def test_after_a_rename_an_export_replaces_the_overlap_but_a_straggler_does_not(site, new, rows):
    old = site.write("a.csv", HEADER + log(9, 2))
    site.pull()
    old.rename(old.with_name("a.old.csv"))
    site.write("a.csv", HEADER + new)
    assert site.pull().rows() == rows


def test_files_that_only_begin_alike_both_count(site):
    site.write("a.csv", HEADER + log(3, 2) + log(2, 1))
    site.write("b.csv", HEADER + log(3, 2) + log(2, 1, "defect"))
    assert site.pull().rows() == 240


def test_a_rewritten_file_replaces_its_rows_only_in_the_time_it_covers(site):
    site.write("a.csv", HEADER + log(5, 2))
    site.write("other.csv", HEADER + log(3, 2, "defect"))
    site.pull()
    site.write("a.csv", HEADER + log(4, 1, ""))
    assert site.pull().cells() == {("good", "good"): 60, ("(unlabelled)", "good"): 180, ("defect", "good"): 60}
    site.write("a.csv", HEADER + log(5, 1))
    assert site.pull().cells() == {("good", "good"): 240, ("defect", "good"): 60}


def test_a_label_changed_in_place_is_seen(site):
    site.configure(classes=["good", "poor"])
    text = HEADER + log(3, 1)
    site.write("a.csv", text)
    site.pull()
    site.write("a.csv", text[:2000] + text[2000:].replace("good\n", "poor\n", 1))
    assert site.pull().cells() == {("good", "good"): 119, ("poor", "good"): 1}


def test_a_rewrite_caught_half_way_doubles_nothing(site):
    site.write("a.csv", HEADER + log(5, 1))
    site.pull()
    text = HEADER + log(5, 1, "defect")
    for end in (0, 10, 3000, len(text)):
        site.write("a.csv", text[:end], fresh=True)
        metrics = site.pull()
        assert (metrics.rows(), metrics("source_up"), metrics.rejected()) == (240, 1, {})
    assert metrics.cells() == {("defect", "good"): 240}


def test_a_rewrite_that_keeps_a_backup_is_no_rotation(site):
    site.configure(source={"path": "data/a.csv"})
    site.write("a.csv", HEADER + log(5, 1))
    site.pull()
    (site.folder / "data/a.csv").rename(site.folder / "data/a.csv.bak")
    site.write("a.csv", HEADER + log(5, 1, "defect"))
    assert site.pull().cells() == {("defect", "good"): 240}


@pytest.mark.parametrize("pattern", ["data/*", "data/live.csv"])
def test_rotation_loses_neither_the_tail_nor_the_shared_second(site, pattern):
    site.configure(source={"path": pattern})
    boundary = f"{ago(seconds=7193)},good,good\n"
    live = site.write("live.csv", HEADER + log(4, 3))
    site.pull()
    site.write("live.csv", log(3, 2) + boundary, append=True)
    live.rename(live.with_name("live.csv.1"))
    site.write("live.csv", HEADER + log(2, 1))
    assert site.pull().rows() == 181
    live.with_name("live.csv.1").rename(live.with_name("live.csv.2"))
    live.rename(live.with_name("live.csv.1"))
    site.write("live.csv", HEADER + log(1, 0))
    assert site.pull().rows() == 241


def test_truncation_in_place_keeps_the_rows_of_the_shared_second(site):
    site.write("live.csv", HEADER + log(3, 2) + f"{ago(seconds=7193)},good,good\n")
    site.pull()
    site.write("live.csv", HEADER + log(2, 1))
    assert site.pull().rows() == 121


def test_a_last_line_without_an_end_waits_a_minute(site):
    site.write("a.csv", HEADER + log(2, 1) + f"{ago(1)},good,def", fresh=True)
    assert site.pull(30).rows() == 60
    site.write("a.csv", "ect", append=True, fresh=True)
    assert site.pull(30).rows() == 60
    assert site.pull(31).cells() == {("good", "good"): 60, ("defect", "good"): 1}
    site.write("a.csv", "\n" + log(1, 0), append=True)
    metrics = site.pull()
    assert (metrics.rows(), metrics.rejected()) == (121, {})


def test_a_last_line_that_goes_on_after_it_was_read_is_read_again(site):
    site.write("a.csv", HEADER + log(2, 1) + f"{ago(1)},good,")
    site.pull()
    site.write("a.csv", "defect\n", append=True)
    assert site.pull().cells() == {("good", "good"): 60, ("defect", "good"): 1}


@pytest.mark.parametrize("kind", ["parquet", "gzip"])
def test_a_half_written_binary_file_waits_and_then_fails_alone(site, kind):
    whole = parquet(site, HEADER + log(3, 2)) if kind == "parquet" else gzip.compress((HEADER + log(3, 2)).encode())
    site.write("bad", whole[:-20], fresh=True)
    site.write("good.csv", HEADER + log(2, 1))
    metrics = site.pull()
    assert (metrics.rows(), metrics("source_up")) == (60, 1)
    assert site.pull(61)("source_up") == 0
    assert "data/bad: damaged or cut short" in site.faults[0]
    site.write("bad", whole)
    metrics = site.pull()
    assert (metrics.rows(), metrics("source_up")) == (120, 1)


def test_a_damaged_page_fails_only_its_own_file(site):
    damaged = bytearray(parquet(site, HEADER + log(4, 3)))
    damaged[4:40] = b"\xff" * 36
    site.write("a.parquet", parquet(site, HEADER + log(3, 2)))
    site.write("b.parquet", bytes(damaged))
    site.write("c.parquet", parquet(site, HEADER + log(2, 1)))
    assert site.pull().rows() == 120
    assert "b.parquet: cannot be read" in site.faults[0]


def test_a_file_without_a_needed_column_is_named_and_read_once_mended(site):
    site.write("a.csv", "timestamp,guess,actual\n" + log(3, 2))
    site.write("b.csv", HEADER + log(2, 1))
    assert site.pull().rows() == 60
    assert 'a.csv line 1: no column "predicted" among timestamp, guess, actual' in site.faults[0]
    site.write("a.csv", HEADER + log(3, 2))
    assert site.pull().rows() == 120


def test_a_source_that_is_down_is_told_from_an_empty_one(site):
    metrics = site.pull()
    assert (metrics("source_up"), metrics.verdict(), metrics("accuracy_ratio")) == (1, "unknown", None)
    site.configure(name="other", source={"path": "missing/*.csv"})
    metrics = site.pull()
    assert (metrics("source_up"), metrics.firing(), metrics.all("outcomes")) == (0, set(), [])
    site.pull()
    assert site.pull().firing() == {"source_down"}
    assert "missing: no such file or folder" in site.alert("source_down").description
    site.write("missing/a.csv", HEADER + log(2, 1))
    assert site.pull().firing() == set()


def test_odd_names_are_taken_literally_and_unfinished_ones_are_skipped(site):
    site.configure(source={"path": "it's [1]/**/*"})
    site.write("it's [1]/day=1/a[0]*.parquet", parquet(site, HEADER + log(2, 1)))
    site.write("it's [1]/b.csv.tmp", HEADER + log(3, 2))
    site.write("it's [1]/.hidden.csv", HEADER + log(4, 3))
    site.write("it's [1]/_SUCCESS", "")
    os.mkfifo(site.folder / "it's [1]/pipe.csv")
    assert (site.pull().rows(), site.faults) == (60, [])


@pytest.mark.parametrize("ending", ["\n", "\r\n", "\r"])
def test_chunk_borders_change_neither_counts_nor_line_numbers(site, monkeypatch, caplog, ending):
    monkeypatch.setattr(text, "_CHUNK", 97)
    monkeypatch.setattr(text, "_PIECE", 300)
    row = f'{ago(1)},good,good,"two\nlines, ""quoted"""\n'
    body = "timestamp,predicted,actual,note\n" + row * 30 + f"\n{ago(1)},good,defekt,\n" + row * 30
    site.write("a.csv", body.replace("\n", ending))
    assert site.pull().rows() == 60
    assert 'a.csv line 63: actual "defekt" is not one of good, defect; fix it or add it to classes' in caplog.text


@pytest.mark.parametrize("fault", ["long line", "cut short"])
def test_the_rows_before_a_fault_late_in_a_file_are_counted_once(site, monkeypatch, fault):
    monkeypatch.setattr(text, "_CHUNK", 1 << 16)
    good = (HEADER + "".join(f"{ago(seconds=s)},good,good\n" for s in range(100_000, 0, -1))).encode()
    site.write("a.log", good + b"x" * (3 << 20) if fault == "long line" else gzip.compress(good)[:-20])
    assert 90_000 < site.pull().rows() <= 100_000
    assert len(site.faults) == 1
    site.write("a.log", good)
    assert (site.pull().rows(), site.faults) == (100_000, [])


def test_a_large_parquet_file_is_read_in_ranges(site, monkeypatch, caplog):
    monkeypatch.setattr(content, "_PARQUET_ROWS", 50)
    site.write("a.parquet", parquet(site, HEADER + log(3, 1) + f"{ago(1)},good,defekt\n"))
    assert site.pull().rows() == 120
    assert "a.parquet row 121:" in caplog.text


def test_malformed_rows_are_counted_and_located_while_the_rest_go_on(site, caplog):
    bad = [f"{ago(1)},good", f"{ago(1)},good,good,extra", f'{ago(1)},"good,good', "Total: 5"]
    site.write("a.csv", HEADER + "".join(f"{row}\n{log(2, 1)}" for row in bad) + f"{ago(1)},,good\n")
    site.write("b.jsonl", json_lines(HEADER + log(3, 2)) + '{"timestamp":\n\n[1]\n')
    metrics = site.pull()
    assert (metrics.rows(), metrics.rejected()) == (300, {"malformed_row": 6, "missing_prediction": 1})
    for place in ("2", "63", "124", "185", "246"):
        assert f"a.csv line {place}:" in caplog.text
    assert "b.jsonl line 63:" in caplog.text


def test_a_json_key_that_first_appears_late_is_read(site):
    unlabelled = json.dumps({"Timestamp": ago(1), "predicted": "good"}) + "\n"
    site.write("a.jsonl", unlabelled * 300 + json.dumps({"timestamp": ago(1), "predicted": "good", "actual": "good"}))
    assert site.pull().cells() == {("(unlabelled)", "good"): 300, ("good", "good"): 1}


CLEAN = HEADER + log(2, 1) + f"{ago(1)},defect,defect\n"
SAVED = {
    "semicolons": CLEAN.replace(",", ";"),
    "tabs": CLEAN.replace(",", "\t"),
    "sep line": "sep=;\n" + CLEAN.replace(",", ";"),
    "bom": "\ufeff" + CLEAN,
    "titles": "Inspection results\nexported today,,\n\n" + CLEAN,
    "header case": CLEAN.replace(HEADER, " Timestamp , PREDICTED,Actual\n"),
    "blank rows": CLEAN.replace("\n", "\n\n,,\n  \n"),
    "quoted": "".join('"' + row.replace(",", '","') + '"\n' for row in CLEAN.splitlines()),
    "padded": CLEAN.replace(",", ", "),
    "trailing separators": CLEAN.replace("\n", ",,\n"),
    "joined exports": "\ufeff" + HEADER + log(2, 1) + f"\ufeff{HEADER}{ago(1)},defect,defect\n",
}


@pytest.mark.parametrize("form", SAVED)
def test_a_file_as_people_save_it_counts_like_a_clean_one(site, form):
    site.write("a.csv", SAVED[form])
    metrics = site.pull()
    assert (metrics.cells(), metrics.rejected()) == ({("good", "good"): 60, ("defect", "defect"): 1}, {})


@pytest.mark.parametrize("encoding", ["utf-16", "cp1252"])
def test_another_encoding_is_named_and_nothing_is_lost(site, caplog, encoding):
    site.configure(classes=["good", "défaut"])
    site.write("a.csv", CLEAN.replace("defect", "défaut").encode(encoding))
    site.pull()
    assert "set encoding" in caplog.text
    site.configure(classes=["good", "défaut"], source={"path": "data", "encoding": encoding})
    assert site.pull().cells() == {("good", "good"): 60, ("défaut", "défaut"): 1}


@pytest.fixture
def large(monkeypatch):
    """Every file passes for a large one, of which only the first and last rows are sampled."""
    for name, value in {"_LARGE": 100, "_SPOTS": 1, "_SPOT": 50, "_TRUSTED": 3, "_hashed": {}}.items():
        monkeypatch.setattr(prefixes, name, value)
    # Long enough after the last write for a stamp to be trusted.
    monkeypatch.setattr(stores, "time", SimpleNamespace(time=lambda: 2e10))


def with_one_poor(text):
    return text[:2000] + text[2000:].replace("good\n", "poor\n", 1)


@pytest.mark.usefixtures("large")
def test_an_edit_hidden_by_an_append_to_a_large_file_is_found_within_some_pulls(site):
    site.configure(classes=["good", "poor"])
    site.write("a.csv", HEADER + log(4, 2))
    site.pull()
    site.write("a.csv", with_one_poor(HEADER + log(4, 1)))
    found = [site.pull().cells() for _ in range(4)]
    assert found == [{("good", "good"): 180}] * 3 + [{("good", "good"): 179, ("poor", "good"): 1}]


@pytest.mark.usefixtures("large")
@pytest.mark.parametrize(("label", "hours"), [("poor", 2), ("poorer", 1)])
def test_an_edit_of_a_large_file_that_is_no_append_or_moves_its_rows_is_found_at_once(site, label, hours):
    site.configure(classes=["good", label])
    site.write("a.csv", HEADER + log(4, 2))
    site.pull()
    site.write("a.csv", with_one_poor(HEADER + log(4, hours)).replace("poor", label))
    assert site.pull().cells() == {("good", "good"): (4 - hours) * 60 - 1, (label, "good"): 1}


def test_bytes_that_are_not_utf_8_cost_a_row_only_in_a_column_that_is_used(site, caplog):
    text = f"timestamp,predicted,actual,note\n{ago(1)},good,good,Köln\nshort\n{ago(1)},good,défaut,\n"
    site.write("a.csv", text.encode("cp1252"))
    metrics = site.pull()
    assert (metrics.rows(), metrics.rejected()) == (1, {"malformed_row": 1, "bad_encoding": 1})
    assert "a.csv line 4: not UTF-8" in caplog.text

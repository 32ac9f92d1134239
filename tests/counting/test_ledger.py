import random
from collections import Counter
from itertools import chain

import duckdb
import pytest

from monitor.counting.merge import Merge
from monitor.spelling import DAY, HOUR
from tests.support.site import HEADER, Site, ago, rows

TWO_SOURCES = {"labels": {"source": {"path": "labels/*"}, "maturity": "0s"}}


class PlainLedger:
    """The counting rules, one delivery at a time."""

    def __init__(self):
        self.predictions, self.labels, self.conflicts = {}, {}, 0

    def predict(self, id, time, predicted, line, count, actual, labelled_at):
        if self.predictions.setdefault(id, (time, predicted, line, count))[:2] == (time, predicted):
            if labelled_at or not self.labels.get(id, (None, ""))[1]:
                self.label(id, actual, labelled_at)
        else:
            self.conflicts += 1

    def label(self, id, actual, labelled_at):
        _, before = self.labels.get(id, (None, ""))
        if actual and not (labelled_at and labelled_at < before):
            self.labels[id] = actual, labelled_at

    def cells(self, line=None, since=""):
        cells = Counter()
        for id, (time, predicted, own_line, count) in self.predictions.items():
            if line in (None, own_line) and time >= since:
                cells[self.labels.get(id, ("(unlabelled)",))[0], predicted] += count
        return cells


@pytest.mark.parametrize("seed", range(6))
def test_shuffled_repeated_and_late_deliveries_match_a_plain_model(site, seed):
    rng, classes, plain = random.Random(seed), ["a", "b", "c"], PlainLedger()
    site.configure(classes=classes, segments=["line"], columns={"count": "n"}, **TWO_SOURCES)
    truth = [
        (f"id{i}", ago(rng.randint(1, 100)), rng.choice(classes), rng.choice("xy"), rng.randint(1, 9))
        for i in range(80)
    ]

    def label():
        return rng.choice([*classes, ""]), rng.choice(["", ago(seconds=rng.randint(0, 5))])

    for step in range(7):
        for part in range(rng.randint(0, 3)):
            sent = [(*row, *label()) for row in rng.choices(truth, k=rng.randint(1, 25))]
            sent += [(id, ago(200), *rest, *label()) for id, _, *rest in rng.choices(truth, k=rng.randint(0, 1))]
            text = "".join(",".join(map(str, row)) + "\n" for row in sent)
            site.write(f"{step}-{part}.csv", "id,timestamp,predicted,line,n,actual,labelled_at\n" + text)
            for row in sent:
                plain.predict(*row)
        late = [(row[0], *label()) for row in rng.choices(truth, k=rng.randint(3, 30))]
        site.write(f"labels/{step}.csv", "id,actual,labelled_at\n" + "".join(",".join(row) + "\n" for row in late))
        for row in late:
            plain.label(*row)
        if rng.random() < 0.4:
            site.restart()
        metrics = site.pull()
        assert metrics.cells() == plain.cells()
        assert metrics.cells(window="1d") == plain.cells(since=ago(24))
        assert metrics.cells(segment="line=x", window="7d") == plain.cells("x", since=ago(168))
        assert metrics("rows_rejected_total", reason="id_conflict") == plain.conflicts


@pytest.mark.parametrize("seed", range(3))
def test_many_deliveries_of_an_id_in_one_batch_equal_the_same_one_at_a_time(tmp_path_factory, seed):
    rng = random.Random(seed)

    def some(*values):
        return rng.choice(["", *values])

    def label():
        return f"{some('good', 'defect')},{some(ago(seconds=1), ago(seconds=2), ago(seconds=3))},{rng.choice('123')}"

    times = [ago(5)] * 5 + [ago(6)]
    deliveries = {
        "labels/": ("id,actual,labelled_at,w", lambda id: f"{id},{label()}"),
        "": (
            "id,timestamp,predicted,score,actual,labelled_at,w",
            lambda id: f"{id},{rng.choice(times)},good,{some(0.25, 0.5)},{label()}",
        ),
    }
    # Each id comes a different number of times, and each round brings it once.
    phases = [
        (folder, header, [[row(id) for id in range(40) if id % 8 >= turn] for turn in range(7)])
        for folder in rng.sample([*deliveries] * 2, 4)
        for header, row in [deliveries[folder]]
    ]
    stored = []
    for together in (True, False):
        with Site(tmp_path_factory.mktemp("site")) as site:
            site.configure(columns={"weight": "w"}, **TWO_SOURCES)
            for phase, (folder, header, rounds) in enumerate(phases):
                for turn, lines in enumerate([chain(*rounds)] if together else rounds):
                    site.write(f"{folder}{phase}-{turn}.csv", "\n".join([header, *lines, ""]))
                    metrics = site.pull()
            rows = site._cycle._ledger.db.execute(
                "SELECT key, ts, actual, labelled_at, score, weight FROM stored ORDER BY key"
            ).fetchall()
            stored.append((rows, metrics.rejected(), metrics.cells()))
    assert stored[0] == stored[1]
    assert len(stored[0][0]) == 40


def test_an_orphan_that_is_corrected_later_is_counted_once(site):
    site.configure(**TWO_SOURCES)
    site.write("a.csv", HEADER + rows(["known"]))
    site.write("labels/a.csv", f"id,actual,labelled_at\nx,good,{ago(days=5)}\n")
    site.pull()
    site.pull(3 * DAY)
    site.write("labels/a.csv", f"x,defect,{ago(days=-3)}\n", append=True)
    assert site.pull(60).rejected() == {"orphan_label": 1}


@pytest.mark.parametrize("label", ["good", "GOOD"])
def test_a_new_spelling_of_a_label_does_not_change_which_segment_is_idle(site, label):
    site.configure(segments=["line"], max_segments=1, windows=["1d"], segment_windows=["1d"])
    for id, (line, day, actual, wait) in enumerate(
        [("a", 0, "good", 0), ("b", 3, label, 10 * DAY), ("c", 10, "good", 0)]
    ):
        site.write(f"{id}.csv", f"id,timestamp,predicted,actual,line\n{id},{ago(1, days=-day)},good,{actual},{line}\n")
        metrics = site.pull(wait)
    assert metrics.rows(segment="line=c", window="1d") == 1


def test_an_export_that_repeats_a_row_does_not_undo_its_dated_correction(site):
    site.configure(**TWO_SOURCES)
    site.write("a.csv", HEADER + rows([1, 2], time=ago(5)))
    site.write("labels/a.csv", f"id,actual,labelled_at\n2,defect,{ago(2)}\n")
    site.pull()
    site.write("a.csv", HEADER + rows([2, 3], time=ago(5)))
    assert site.pull().cells() == {("good", "good"): 2, ("defect", "good"): 1}


def test_a_label_dated_later_than_now_waits(site):
    site.write("a.csv", HEADER[:-1] + f",labelled_at\n1,{ago(5)},good,defect,{ago(-5)}\n")
    assert site.pull().cells() == {("(unlabelled)", "good"): 1}
    assert site.pull(DAY).cells() == {("defect", "good"): 1}


def test_restated_labels_of_purged_rows_are_no_orphans(site):
    site.configure(retention="5d", **TWO_SOURCES)
    site.write("a.csv", HEADER + rows(range(30), actual=""))
    site.write("labels/a.csv", "id,actual\n" + "".join(f"{id},good\n" for id in range(30)))
    site.pull()
    site.pull(6 * DAY)
    site.write("labels/a.csv", "id,actual\n" + "".join(f"{id},good\n" for id in reversed(range(30))))
    site.pull(HOUR)
    assert site.pull(3 * DAY).rejected() == {}


def test_ids_that_restart_in_each_file_are_noticed(site, caplog):
    site.write("a.csv", HEADER + rows(range(50), time=ago(2)))
    site.write("b.csv", HEADER + rows(range(50), time=ago(1)))
    metrics = site.pull()
    assert (metrics.rows(), metrics.rejected(), metrics.firing()) == (50, {"id_conflict": 50}, {"rows_rejected"})
    assert 'b.csv line 2: id "0" is known with another timestamp or prediction' in caplog.text
    assert site.pull(DAY + HOUR).firing() == set()


def test_an_id_matches_across_spellings_and_a_blank_one_costs_no_row(site):
    site.configure(**TWO_SOURCES)
    site.write("a.csv", HEADER + rows([7, 1234567, "abcdef", "", ""], actual=""))
    site.write(
        "labels/a.jsonl",
        "".join(f'{{"id": {id}, "actual": "good"}}\n' for id in (7.0, 1234567.0, '" abcdef "', "null")),
    )
    metrics = site.pull()
    assert metrics.cells() == {("good", "good"): 3, ("(unlabelled)", "good"): 2}
    assert metrics.rejected() == {"missing_id": 1}


def test_labels_that_find_no_prediction_become_orphans_but_still_wait(site):
    site.configure(**TWO_SOURCES)
    site.write("labels/a.csv", "id,actual\n" + "".join(f"{id},defect\n" for id in range(20)))
    assert site.pull().rejected() == {}
    assert site.pull(3 * DAY).firing() == {"rows_rejected"}
    site.write("a.csv", HEADER + rows(range(20), actual=""))
    metrics = site.pull(HOUR)
    assert (metrics.rejected(), metrics.cells()) == ({"orphan_label": 20}, {("defect", "good"): 20})


def test_a_row_in_a_purged_span_is_rejected_and_the_counts_stay(site):
    site.configure(retention="5d")
    site.write("a.csv", HEADER + rows(range(10), time=ago(days=10)))
    site.pull()
    site.write("b.csv", HEADER + rows([0], actual="defect", time=ago(days=10)))
    assert site.pull(4 * DAY).cells() == {("good", "good"): 9, ("defect", "good"): 1}
    site.pull(2 * DAY)
    site.write("c.csv", HEADER + rows(range(3, 6), time=ago(days=10)) + rows([99]))
    metrics = site.pull()
    assert (metrics.rows(), metrics.rejected()) == (11, {"purged": 3})


def test_rows_later_than_now_wait(site):
    site.now -= 1800
    site.write(
        "a.csv", HEADER + rows([1], time=ago(seconds=2000)) + rows([2], time=ago(seconds=900)) + rows([3], time=ago(-5))
    )
    assert [site.pull(after).rows() for after in (0, 1000, DAY)] == [1, 2, 3]


def test_a_batch_that_fails_leaves_no_trace_and_is_counted_later(site, monkeypatch):
    site.write("a.csv", HEADER + rows(range(10)))
    run = Merge.run

    def disk_full(merge):
        run(merge)
        raise duckdb.IOException("No space left on device")

    with monkeypatch.context() as patch:
        patch.setattr(Merge, "run", disk_full)
        metrics = site.pull()
    assert (metrics("model_up"), metrics.verdict(), metrics.all("outcomes")) == (0, "unknown", [])
    metrics = site.pull()
    assert (metrics("model_up"), metrics.rows(), metrics("rows_read_total")) == (1, 10, 10)


@pytest.mark.parametrize(
    ("change", "key"),
    [
        ({"bucket": "1d"}, "bucket"),
        ({"classes": ["good", "bad"]}, "classes"),
        ({"where": {"id": 1}}, "where"),
        ({"source": {"path": "data/*", "timezone": "Asia/Tokyo"}}, "source.timezone"),
        ({"columns": {"actual": "predicted"}}, "columns.actual"),
    ],
)
def test_a_setting_that_would_reinterpret_rows_is_refused_and_nothing_is_lost(site, change, key):
    file = site.write("a.csv", HEADER + rows(range(10)))
    site.pull()
    file.unlink()
    site.configure(**change)
    assert site.pull()("model_up") == 0
    assert f"its rows were counted with {key} = " in site.faults[0]
    site.configure()
    assert site.pull().rows() == 10


@pytest.mark.parametrize("id", ["id", "serial"])
def test_adding_a_class_or_a_segment_reads_the_files_again_without_doubling(site, id):
    text = f"{id},timestamp,predicted,actual\n" + rows(range(5)) + rows([5], "defect", "scrap")
    site.write("a.csv", text)
    site.pull()
    site.write("0-copy.csv", text)
    assert site.pull().rows() == 5
    site.configure(classes=["scrap", "defect", "good"], segments=["predicted"])
    metrics = site.pull()
    assert metrics.cells() == {("good", "good"): 5, ("scrap", "defect"): 1}
    assert metrics.rows(segment="predicted=good", window="7d") == 5


@pytest.mark.parametrize(
    ("damage", "message"),
    [("UPDATE notes SET value = '99' WHERE name = 'format'", "written in format 99"), (None, "cannot be opened")],
)
def test_a_newer_or_damaged_ledger_is_refused_and_left_alone(site, damage, message):
    site.pull()
    site.restart()
    file = site.folder / "state/m.duckdb"
    if damage:
        with duckdb.connect(file) as db:
            db.execute(damage)
    else:
        file.write_bytes(b"rubbish" * 3000)
    before = file.read_bytes()
    site.pull()
    assert message in site.faults[0]
    assert file.read_bytes() == before

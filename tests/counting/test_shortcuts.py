"""Each thing that is done only for speed must give what the plain way gives."""

import gzip
import threading
from contextlib import closing
from datetime import datetime
from itertools import islice

import duckdb
import numpy as np
import pytest
from prometheus_client import CollectorRegistry, Gauge, generate_latest

from monitor.config.sources import Columns, FilesSource
from monitor.counted import count_file
from monitor.counting import engine, keys, merge, schema
from monitor.counting.ledger import Ledger
from monitor.counting.rules import RowRules
from monitor.counting.turns import Queue
from monitor.outputs.exposition import gzipped_page, page, render, texts
from monitor.outputs.samples import sample
from monitor.sources.files.ahead import ahead
from monitor.spelling import DAY
from monitor.stats.memo import remembered
from tests.support.metrics import Metrics
from tests.support.programs import eventually
from tests.support.scores import SCORED, as_csv, scored
from tests.support.site import HEADER, ago, rows

KEY = f"md5_number(i::VARCHAR) & {schema.KEY_MASK} AS key"


def test_the_filter_and_the_search_of_recent_rows_miss_no_known_id(site, monkeypatch):
    for module in (keys, merge):
        monkeypatch.setattr(module, "FEW_ROWS", 400)
    built, build = [], keys.KeyFilter._build
    monkeypatch.setattr(keys.KeyFilter, "_build", lambda *args: built.append(args[2]) or build(*args))
    rng, labels = np.random.default_rng(1), {}
    for batch in range(14):
        ids = [*range(batch * 500, batch * 500 + 500), *rng.integers(batch * 500 + 1, size=batch % 3 * 40).tolist()]
        label = ("good", "defect")[batch % 2]
        labels |= dict.fromkeys(ids, label)
        site.write(f"{batch}.csv", HEADER + rows(ids, actual=label) + rows([batch * 250], time=ago(9)))
        if batch == 9:
            site.restart()
        metrics = site.pull()
        assert metrics.rejected() == {"id_conflict": batch + 1}
        assert metrics.cells().get(("defect", "good"), 0) == list(labels.values()).count("defect")
        assert metrics.rows() == len(labels)
    assert len(set(built)) >= 2


def test_ids_whose_keys_share_their_first_part_stay_apart(site):
    twins = f"SELECT min(i), max(i) FROM (SELECT i, {KEY} FROM range(10000, 400000) t(i)) GROUP BY {schema.TAG}"
    [(first, second)] = duckdb.sql(f"{twins} HAVING count(*) = 2 ORDER BY 1 LIMIT 1").fetchall()
    site.write("a.csv", HEADER + rows([first]))
    site.pull()
    site.write("b.csv", HEADER + rows([second], actual="defect"))
    assert site.pull().cells() == {("good", "good"): 1, ("defect", "good"): 1}
    site.write("c.csv", HEADER + rows([second]))
    assert site.pull().cells() == {("good", "good"): 2}


def test_a_spelling_that_first_comes_in_a_later_batch_is_read_even_behind_another_fault(site):
    site.write("a.csv", HEADER + rows([1]))
    site.pull()
    local = datetime.fromisoformat(ago(1)).strftime("%d.%m.%Y %H:%M")
    site.write("b.csv", HEADER + rows([2], predicted="Good ", actual="DEFECT", time=local) + rows([3], actual="?"))
    site.pull()
    site.write("c.csv", HEADER + rows([4], actual="N/A") + rows([5], actual="DEFECT"))
    metrics = site.pull()
    assert metrics.cells() == {("good", "good"): 1, ("defect", "good"): 2, ("(unlabelled)", "good"): 1}
    assert metrics.rejected() == {"unknown_label": 1}


def test_work_done_ahead_comes_in_order_with_its_fault_and_stops_when_closed():
    made = []

    def items(fail_at):
        for item in range(100):
            if item == fail_at:
                raise OSError("gone")
            made.append(item)
            yield item

    assert list(ahead(items(None), 3)) == list(range(100))
    taken = []
    with pytest.raises(OSError, match="gone"):
        taken.extend(ahead(items(50), 3))
    assert taken == list(range(50))
    made.clear()
    with closing(ahead(items(None), 3)) as some:
        assert list(islice(some, 10)) == list(range(10))
        eventually(lambda: len(made) >= 13)
    assert len(made) <= 14
    assert "ahead" not in [thread.name for thread in threading.enumerate()]


def test_counts_and_scores_that_are_kept_up_equal_those_read_afresh(site):
    rng = np.random.default_rng(2)
    site.configure(segments=["line"], max_segments=3, labels={"maturity": "0s"}, columns={"weight": "w"})
    actual, scores = scored(rng, 3000, 0.2, 1)
    ages, lines = rng.integers(-3000, 9 * DAY, 3000), rng.integers(5, size=3000)
    for batch in range(9):
        actual ^= rng.random(3000) < 0.05
        text = as_csv(actual, scores, ages=ages).splitlines()
        chosen = [i for i in rng.choice(3000, 700, replace=False) if lines[i] <= batch]
        body = "".join(f"{text[i]},{lines[i]},{rng.choice([1, 2.5]) if batch > 3 else 1}\n" for i in chosen)
        site.write(f"{batch}.csv", SCORED.replace("\n", ",line,w\n") + body)
        kept = site.pull(290)
    site.restart()
    kept, fresh = ({(s.name, *s.labels.items()): s.value for s in m.samples} for m in (kept, site.pull()))
    assert len(kept) > 300
    assert kept == pytest.approx(fresh, rel=1e-9)


@pytest.mark.parametrize("apart", [False, True])
def test_a_report_counts_an_id_once_wherever_it_comes_again(site, apart):
    site.write("a.csv", HEADER + rows(range(100)) + rows([7] * (not apart), actual="defect"))
    # Another order of columns makes it another batch.
    site.write("b.csv", "actual,id,timestamp,predicted\n" + f"defect,{'7.0' if apart else 'x'},{ago(1)},good\n")
    counts, _ = count_file(RowRules(FilesSource(path=site.folder / "data"), Columns(), "audit"), (), DAY)
    assert counts.tally().labelled[0].sum(1).tolist() == ([1, 99] if apart else [2, 99])


def test_scattered_labels_do_not_exhaust_the_memory(tmp_path, monkeypatch):
    monkeypatch.setattr(engine, "_WORKING", 12_000_000)
    monkeypatch.setattr(engine, "_HELD", 5_000_000)
    ledger = Ledger(tmp_path / "a.duckdb", tmp_path)
    ledger.db.execute("SET threads = 1; SET memory_limit = '300MB'")
    ledger.db.execute("INSERT INTO outcomes SELECT 0, 0, 0, 0, 0, 0 FROM range(2500000)")
    ledger.checkpoint()
    ledger.will_delete(2500)
    ledger.db.execute("DELETE FROM outcomes WHERE rowid % 1000 = 0")
    assert ledger.engine.holds_too_much(ledger._name)
    ledger.checkpoint()
    assert not ledger.engine.holds_too_much(ledger._name)
    with pytest.raises(Exception, match="Out of Memory"):
        ledger.db.execute("DELETE FROM outcomes WHERE rowid % 1000 = 1")
    ledger.close()


def test_turns_go_in_order_and_one_that_hangs_or_is_stopped_holds_up_nobody():
    queue, order, go = Queue(1), [], threading.Event()

    def work(name):
        with queue.place(go):
            order.append(name)

    threads = [threading.Thread(target=work, args=[name]) for name in "abc"]
    with queue.place(go):
        for waiting, thread in enumerate(threads, 2):
            thread.start()
            eventually(lambda waiting=waiting: len(queue._began) == waiting)
        stopped = threading.Event()
        stopped.set()
        with queue.place(stopped):
            assert order == []
    for thread in threads:
        thread.join()
    assert order == list("abc")
    impatient = Queue(1, patience=0.01)
    with impatient.place(go), impatient.place(go):
        assert len(impatient._began) == 2


def test_a_remembered_result_is_for_the_same_values_shape_and_type_only():
    calls = []
    total = remembered(lambda values: calls.append(1) or [values.sum(0).tolist()])
    square = np.arange(4.0).reshape(2, 2)
    found = [
        total(values)[0] for values in (square, square.copy(), square.T, square.ravel(), np.zeros(2), np.zeros(2, int))
    ]
    assert (found, len(calls)) == ([[2, 4], [2, 4], [1, 5], 6, 0, 0], 5)


def test_lines_are_the_client_librarys_whatever_is_in_a_label():
    name = 'a "b" \\n {0} {{x}} %s\nü'
    gauge = Gauge("priorwatch_source_up", "", ["model", "source"], registry=(registry := CollectorRegistry()))
    gauge.labels(name, "outcomes").set(0.25)
    pieces = list(texts([render(sample("source_up", 0.25, name, "outcomes"))]))
    ours = page(pieces)
    assert gzip.decompress(gzipped_page(pieces * 3)) == ours * 3
    assert ours.splitlines()[2:] == generate_latest(registry).splitlines()[2:]
    assert Metrics(ours)("source_up", model=name) == 0.25


def test_a_small_batch_that_finds_the_memory_taken_is_counted_as_a_large_one(site, monkeypatch):
    run = merge.Merge.run

    def crowded(self):
        monkeypatch.setattr(merge.Merge, "run", run)
        run(self)
        raise duckdb.OutOfMemoryException("taken")

    monkeypatch.setattr(merge.Merge, "run", crowded)
    site.write("a.csv", HEADER + rows(range(10)))
    metrics = site.pull()
    assert (metrics.rows(), metrics("rows_read_total"), site.faults) == (10, 10, [])

"""A warehouse must count as the ledger does. Each test gives both the same rows."""

import csv
import io
import random

import numpy as np
import pytest
from sklearn.metrics import average_precision_score, roc_auc_score

from monitor.errors import InputError
from monitor.sources.warehouse import pull
from monitor.spelling import DAY, HOUR
from tests.support.feeds import LABELS, OUTCOMES, outcome
from tests.support.programs import free_address
from tests.support.scores import FLAG, scored
from tests.support.site import NOW, ago

both_engines = pytest.mark.parametrize("kind", ["warehouse", pytest.param("spark", marks=pytest.mark.spark)])
ODD = "it's \\ ${spark.master} 5%"
CLASSES = ["good", "1", ODD]
SPELLINGS = ["good", "good", " GOOD ", "1", "1.0", "true", ODD]


def figures(metrics):
    names = ("outcomes", "rows_rejected_total", "recall_ratio", "prevalence_ratio", "newest_outcome_timestamp_seconds")
    return {(s.name, *sorted(s.labels.items())): s.value for name in names for s in metrics.all(name)}


def in_the_ledger(site, tables, **settings):
    for name, (columns, rows) in tables.items():
        csv.writer(text := io.StringIO()).writerows([columns, *rows])
        site.write(f"{name}/rows.csv", text.getvalue())
    labels = settings.pop("labels", {}) | ({"source": {"path": "labels"}} if "labels" in tables else {})
    site.configure({"state_dir": "ledger"}, source={"path": "outcomes"}, labels=labels, **settings)
    return site.pull()


@both_engines
def test_messy_rows_give_the_ledgers_counts(site, make, kind):
    rng = random.Random(1)
    columns, rows, labels = (*OUTCOMES, "version", "n", "w", "seq"), [], []

    def label():
        return rng.choice([*SPELLINGS, None, "", "N/A", "wrong"])

    def add(id, time, predicted, line):
        weight = rng.choice([1.0, 1.0, 2.5, None, -1.0])
        rows.append(
            (
                id,
                time,
                predicted,
                label(),
                line,
                rng.choice(["v2", "V2", "v1"]),
                rng.choice([1, 1, 7, -1]),
                weight,
                len(rows),
            )
        )

    for id in range(800):
        time, predicted = ago(seconds=rng.randint(-HOUR, 9 * DAY)), rng.choice([*SPELLINGS, None, "wrong"])
        for _ in range(rng.choice([1, 1, 2, 3])):
            spelt = rng.choice([f"{id}", f"{id}", f" {id} ", f"{id}.0", None, "null"])
            add(
                spelt,
                rng.choice([time] * 9 + [ago(3), ago(4), ago(5), None]),
                predicted,
                rng.choice(["a", "b", " b", None]),
            )
        for _ in range(rng.choice([0, 0, 1, 3])):
            labels.append((rng.choice([str(id)] * 9 + [None]), label(), ago(seconds=rng.randint(0, 50)), len(labels)))
    site.now -= 1000
    settings = {
        "classes": CLASSES,
        "segments": ["line"],
        "where": {"version": "v2"},
        "columns": {"count": "n", "weight": "w"},
    }
    tables = {"outcomes": (columns, rows), "labels": ((*LABELS, "seq"), labels)}
    expected = in_the_ledger(site, tables, labels={"maturity": "1h"}, **settings)
    assert expected.rows() > 200
    assert len(expected.rejected()) == 8
    outcomes = make(kind, columns, types={"n": "int", "w": "float", "seq": "int"})
    late = make(kind, (*LABELS, "seq"), types={"seq": "int"})
    outcomes.add(rng.sample(rows, len(rows)))
    late.add(rng.sample(labels, len(labels)))
    source, label_source = (table.source | {"cursor": "seq"} for table in (outcomes, late))
    # Rows of one id lie days apart, and a recount must span them all to find their conflicts.
    source["recount"] = "10d"
    site.configure(source=source, labels={"source": label_source, "maturity": "1h"}, **settings)
    for _ in range(2):
        assert figures(site.pull()) == pytest.approx(figures(expected), rel=1e-12), site.faults


@both_engines
@pytest.mark.parametrize("as_text", [False, True])
def test_scores_give_the_ledgers_curves_and_follow_late_labels(site, make, kind, as_text):
    actual, scores = scored(np.random.default_rng(3), 6000, 0.05)
    written = [*(repr(score) if as_text else score for score in scores.tolist()), "high" if as_text else 1e300, None]
    rows = [
        (str(id), ago(seconds=60 + id * 20), FLAG[id < 6000 and bool(scores[id] > 1.5)], None, "ab"[id % 2], score)
        for id, score in enumerate(written)
    ]
    truth = [(str(id), FLAG[positive], ago()) for id, positive in enumerate([*actual.tolist(), True, True])]
    columns = (*OUTCOMES, "score")
    outcomes, labels = make(kind, columns, types={} if as_text else {"score": "float"}), make(kind, LABELS)
    outcomes.add(rows)
    labels.add(truth[::2])
    costs = {"miss": 20, "false_alarm": 1}
    late = {"source": labels.source, "maturity": "0s"}
    site.configure(source=outcomes.source | {"recount": "3d"}, labels=late, segments=["line"], costs=costs)
    assert site.pull()("roc_auc_ratio") == pytest.approx(roc_auc_score(actual[::2], scores[::2]), abs=0.002), (
        site.faults
    )
    labels.add(truth[1::2])
    metrics = site.pull(60)
    assert metrics("average_precision_ratio") == pytest.approx(average_precision_score(actual, scores), abs=0.005)
    assert metrics("roc_auc_ratio") == pytest.approx(roc_auc_score(actual, scores), abs=0.002)
    assert (metrics.rows(), metrics.rows(segment="line=a", window="7d"), metrics("bad_scores_total")) == (6002, 3001, 1)
    assert metrics.rejected() == {}
    ledger = in_the_ledger(site, {"outcomes": (columns, rows), "labels": (LABELS, truth)}, costs=costs)
    assert metrics("best_threshold") == pytest.approx(ledger("best_threshold"), abs=0.02)


@both_engines
def test_times_with_no_offset_are_in_the_configured_zone_and_not_the_servers(site, make, kind):
    columns = OUTCOMES[1:]
    rows = [(f"2026-03-{day} {hour:02}:30:00", "good", "good", "a") for day in (28, 29) for hour in (0, 1, 3, 23)]
    table = make(kind, columns, types={"timestamp": "timestamp_ntz" if kind == "spark" else "timestamp"})
    table.add(rows)
    site.now = 1_774_828_800  # 2026-03-30T00:00:00Z
    query = f"SELECT * FROM {table.name} -- all of it"
    for name, zone, newest, last_day in (("utc", {}, 1800, 4), ("berlin", {"timezone": "Europe/Berlin"}, 9000, 3)):
        site.configure(name=name, source=table.source | {"table": None, "query": query} | zone, bucket="1d")
        metrics = site.pull()
        assert (metrics.rows(), metrics.rows(window="1d")) == (8, last_day)
        assert metrics("newest_outcome_timestamp_seconds") == site.now - newest


@both_engines
def test_only_buckets_that_can_change_are_recounted_and_only_counts_come_back(site, make, kind, monkeypatch):
    came_back, restate = [], pull._Recount._restate
    monkeypatch.setattr(pull._Recount, "_restate", lambda *a: came_back.extend(a[2]) or restate(*a))
    outcomes, labels = make(kind), make(kind, LABELS)
    outcomes.add(
        [outcome(f"{days}-{n}", actual=None, seconds=days * DAY + 60) for days in (0, 2, 9) for n in range(50)]
    )
    site.configure(source=outcomes.source, labels={"source": labels.source, "maturity": "2d"})
    assert (site.pull().rows(), len(came_back)) == (150, 3)
    labels.add([("2-0", "defect", ago()), ("9-0", "defect", ago())])
    site.restart()
    metrics = site.pull(60)
    assert metrics.cells() == {("defect", "good"): 1, ("(unlabelled)", "good"): 149}
    assert min(group[0] for group in came_back[3:]) >= NOW - 3 * DAY
    assert (metrics("rows_read_total"), metrics.rejected()) == (150, {})


@both_engines
def test_rows_that_are_deleted_leave_the_counts_once_the_next_recount_is_due(site, make, kind):
    table = make(kind)
    table.add([outcome(1), outcome(2, seconds=DAY)])
    site.configure(source=table.source | {"every": "10m"})
    site.pull()
    table.execute("TRUNCATE TABLE {}")
    table.add([outcome(1)])
    assert [site.pull(300).rows() for _ in range(2)] == [2, 1]


@both_engines
def test_labels_that_match_no_prediction_are_noticed_in_the_first_pass(site, make, kind):
    outcomes, labels = make(kind), make(kind, LABELS)
    outcomes.add([outcome(1)])
    labels.add([("x", "good", ago(days=5)), ("early", "good", ago())])
    site.configure(source=outcomes.source, labels={"source": labels.source})
    assert site.pull().rejected() == site.pull(60).rejected() == {"orphan_label": 1}


@both_engines
def test_a_model_cannot_be_moved_into_a_warehouse_or_take_its_labels_from_outside(site, make, kind):
    table = make(kind)
    in_the_ledger(site, {"outcomes": (OUTCOMES, [outcome(1)])})
    site.configure({"state_dir": "ledger"}, source=table.source)
    site.pull()
    assert 'counted with source.kind = "files, sql or http"' in site.faults[0]
    site.configure(source=table.source, labels={"source": {"path": "labels"}})
    with pytest.raises(InputError, match=r"labels\.source is joined inside the warehouse"):
        site.pull()


@pytest.mark.spark
def test_the_spark_under_test_has_two_executor_processes(spark):
    executors = spark[1].sql("""
        SELECT DISTINCT java_method('java.lang.System', 'getProperty', 'user.dir') FROM range(0, 400, 1, 40)
    """)
    assert len({folder for (folder,) in executors.collect()}) == 2


@pytest.mark.spark
def test_a_spark_that_is_not_there_is_a_fault_that_shows_no_token(site):
    pytest.importorskip("pyspark")
    site.configure(source={"kind": "warehouse", "url": f"sc://{free_address()}/;token=s3cr3t", "table": "t"})
    assert site.pull()("source_up") == 0
    assert site.faults[0].startswith("table t at sc://127.0.0.1:")
    assert "s3cr3t" not in site.faults[0]

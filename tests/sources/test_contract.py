"""What every kind of source must do, as a source of outcomes and of labels."""

import json
import logging

import pytest

from monitor.spelling import HOUR
from tests.support.feeds import LABELS, outcome
from tests.support.programs import priorwatch
from tests.support.site import ago

KINDS = [
    "files",
    "s3",
    "http",
    "sqlite",
    "postgres",
    "psycopg",
    "mariadb",
    "warehouse",
    pytest.param("spark", marks=pytest.mark.spark),
]
pytestmark = pytest.mark.parametrize("kind", KINDS)


def test_each_outcome_counts_once_through_pulls_restarts_and_repeats(site, make, kind):
    feed = make(kind)
    site.configure(source=feed.source, segments=["line"])
    metrics = site.pull()
    assert (metrics("source_up"), metrics.rows(), site.faults) == (1, 0, [])
    feed.add([outcome(n) for n in range(5)] + [outcome(5, " DEFECT", "defect", line="b"), outcome(6, actual=None)])
    cells = {("good", "good"): 5, ("defect", "defect"): 1, ("(unlabelled)", "good"): 1}
    assert site.pull(60).cells() == cells
    site.restart()
    metrics = site.pull(60)
    assert (metrics.cells(), metrics("rows_read_total")) == (cells, 7)
    feed.add([outcome(0), outcome(6, actual="defect"), outcome(7)])
    metrics = site.pull(60)
    assert metrics.cells() == {("good", "good"): 6, ("defect", "defect"): 1, ("defect", "good"): 1}
    assert metrics.rows(segment="line=b", window="7d") == 1
    assert metrics("newest_outcome_timestamp_seconds") == site.now - 180 - HOUR


def test_a_bad_row_is_rejected_once_and_comes_back_when_the_config_admits_it(site, make, kind, caplog):
    feed = make(kind)
    feed.add([outcome(1), outcome(2, actual="scrap"), outcome(3, predicted=None)])
    site.configure(source=feed.source)
    site.pull()
    metrics = site.pull(60)
    assert (metrics.rows(), metrics.rejected()) == (1, {"unknown_label": 1, "missing_prediction": 1})
    assert caplog.text.count('actual "scrap" is not one of good, defect') == 1
    site.configure(source=feed.source, classes=["good", "defect", "scrap"])
    assert site.pull(60).cells() == {("good", "good"): 1, ("scrap", "good"): 1}


@pytest.mark.parametrize("beside", ["files", "its own kind"])
def test_labels_may_come_early_late_and_be_corrected(site, make, kind, beside):
    outcomes, labels = make("files" if beside == "files" else kind), make(kind, LABELS)
    site.configure(source=outcomes.source, labels={"source": labels.source})
    outcomes.add([outcome(1, actual=None), outcome(2)])
    labels.add([("2", "defect", ago(seconds=50)), ("3", "good", ago(seconds=50))])
    assert site.pull().cells() == {("(unlabelled)", "good"): 1, ("defect", "good"): 1}
    outcomes.add([outcome(3, actual=None)])
    labels.add([("1", "defect", ago(seconds=40)), ("1", "good", ago(seconds=45)), ("2", None, ago(seconds=30))])
    metrics = site.pull(60)
    assert (metrics.cells(), site.faults) == ({("defect", "good"): 2, ("good", "good"): 1}, [])
    assert metrics("source_up", source="labels") == 1


def test_it_recovers_from_being_down_slow_and_rubbish_with_nothing_lost_or_doubled(site, make, kind, caplog):
    caplog.set_level(logging.DEBUG, "monitor")
    feed = make(kind)
    feed.add([outcome(0)])
    site.configure(source=feed.source)
    site.pull()
    for rows, fault in enumerate(("down", "slow", "rubbish"), 1):
        feed.add([outcome(rows)])
        site.configure(source=feed.source | {"timeout": "1s"})
        with feed.broken(fault):
            metrics = site.pull(60)
            assert (fault, metrics("source_up"), metrics.rows()) == (fault, 0, rows)
        assert not any(secret in caplog.text + metrics.text for secret in ("s3cr3t", "dummy-secret"))
        site.configure(source=feed.source)
        metrics = site.pull(60)
        assert (metrics("source_up"), metrics.rows(), metrics("rows_read_total")) == (1, rows + 1, rows + 1)


def test_check_samples_it_and_replay_reads_it(site, make, kind):
    feed = make(kind)
    feed.add([outcome(n) for n in range(4)] + [outcome(4, "defect", "defect"), outcome(5, "bad")])
    site.configure(source=feed.source)
    said = priorwatch("check", "--config", site.config, "--at", ago()).stdout
    assert "Outcomes: read 6 rows in " in said
    assert "5 outcomes, labelled 4 good, 1 defect" in said
    assert 'predicted "bad" is not one of' in said
    assert "s3cr3t" not in said
    done = priorwatch("replay", "--config", site.config, "--format", "json")
    assert 'predicted "bad" is not one of' in done.stderr
    assert json.loads(done.stdout)["episodes"] == []
    assert not (site.folder / "state").exists()

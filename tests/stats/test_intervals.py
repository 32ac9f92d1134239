import json

import numpy as np
import pytest
from scipy.stats import binomtest

from benchmarks.calibration.trials import LABELS, interval_coverage
from monitor.stats.audits import plan_audit
from monitor.stats.intervals import clopper_pearson
from monitor.stats.rates import rates, restate
from tests.support.datasets import dataset


@pytest.mark.parametrize(("events", "trials"), [(0, 1), (1, 1), (1, 300), (24, 300), (5, 10**6)])
def test_unweighted_limits_are_clopper_pearsons(events, trials):
    limits = clopper_pearson(np.array(float(events)), np.array(float(trials)))
    assert limits == pytest.approx(binomtest(events, trials).proportion_ci(), abs=1e-10)


def test_published_figures_come_out():
    published = json.loads(dataset("published.json").read_text())
    for row in published["clopper_pearson_95"]["rows"]:
        limits = clopper_pearson(*(np.array(float(row["input"][key])) for key in "kn"))
        assert np.round(limits, row["decimals"]).tolist() == row["published"]
    for row in published["ppv_npv_at_other_prevalence"]["rows"]:
        given = row["input"]
        confusion = np.array([[given["tp"], given["fn"]], [given["fp"], given["tn"]]], float)
        restated = restate(confusion, np.array([given["prevalence"], 1 - given["prevalence"]]), 1)
        assert rates(restated).precision == pytest.approx(row["published"], abs=10 ** -row["decimals"] / 2)


@pytest.mark.parametrize("positives", [1, 30, 3000])
@pytest.mark.parametrize("labels", LABELS)
def test_intervals_cover_in_every_label_mode(labels, positives):
    assert min(interval_coverage(1, labels, positives).values()) >= 0.94


def audit(audited, found):
    return plan_audit(np.array([[audited - found, 39_880], [found, 2760], [957_360 - audited, 0]], float), 1)


def test_the_audits_asked_for_do_settle_recall():
    needed = audit(8000, 2).needed
    assert audit(8000 + needed, (8000 + needed) / 4000).needed == 0
    assert audit(8000 + needed // 2, (8000 + needed // 2) / 4000).needed > 0


def test_with_no_audit_recall_cannot_be_known():
    assert "cannot be known from the labels at hand: 0 of the 957,360" in audit(0, 0).explain(("good", "defect"))

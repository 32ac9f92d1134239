"""The provisional prevalence and the flag-rate warning."""

import json
import re

import numpy as np
import pytest

from benchmarks.calibration.worlds import BASIC
from benchmarks.scores import flag_false_alarms, provisional_covers
from monitor.spelling import DAY, HOUR, format_time
from monitor.stats.provisional import Profile, from_predictions, lang_reiczigel
from monitor.stats.rates import rogan_gladen
from tests.support.datasets import dataset
from tests.support.scores import SCORED, as_csv, scored
from tests.support.site import COUNTED, EVALUATION, NOW, ago, line

approx = pytest.approx


def published(name):
    return json.loads(dataset("published.json").read_text())[name]["rows"]


def unlabelled(text):
    return re.sub(r",\w+(,\d+)$", r",\1", text, flags=re.MULTILINE)


def provisional(metrics, window="1d", label="defect"):
    return [
        metrics(f"provisional_prevalence{part}_ratio", window=window, label=label) for part in ("_lower", "", "_upper")
    ]


def test_published_figures_come_out():
    for row in published("rogan_gladen_point"):
        k, n, recall, specificity = row["input"].values()
        assert [round(rogan_gladen(k / n, recall, specificity), row["decimals"])] == row["published"]
    for row in published("lang_reiczigel_95"):
        assert lang_reiczigel(*row["input"].values()).round(row["decimals"]).tolist() == row["published"]


def test_an_evaluation_serves_before_any_label_has_come(site):
    counts = {"defect": {"defect": 178, "good": 1}, "good": {"defect": 1, "good": 358}}
    site.configure(columns={"count": "n"}, evaluation={"counts": counts})
    site.write("a.csv", f"{COUNTED}{ago(1)},defect,,4060\n{ago(1)},good,,7224\n")
    metrics = site.pull()
    assert provisional(metrics) == approx([0.349, 0.360, 0.372], abs=5e-4)
    assert provisional(metrics, label="good") == approx([0.628, 0.640, 0.651], abs=5e-4)
    assert metrics("prevalence_ratio", label="defect") is None


def test_a_month_without_labels_warns_and_estimates_but_raises_no_prior_drift(site):
    site.configure(columns={"count": "n"}, evaluation=EVALUATION, labels={"maturity": "30d"})
    site.write("a.csv", COUNTED + line(50, 30) + unlabelled(line(30, 2)))
    site.now -= 2 * DAY
    metrics = site.pull()
    assert ("flag_rate_shifted" in metrics.firing(), metrics.verdict()) == (False, "steady")
    site.write("a.csv", unlabelled(line(2, 0, prevalence=0.006)), append=True)
    metrics = site.pull(2 * DAY)
    assert metrics.firing() - {"below_baseline", "evaluation_mix_mismatch"} == {"flag_rate_shifted"}
    assert metrics.verdict() == "unknown"
    assert provisional(metrics) == approx([0.0057, 0.006, 0.0063], abs=1e-4)
    assert metrics("reference_predicted_ratio", label="defect") == approx(0.04264)
    assert site.alert("flag_rate_shifted").description.startswith(
        "Since 2026-05-30 00:00 UTC the model has predicted 4.53% as defect (usually 4.26%). "
        "The prior, the inputs or the model changed; labels will tell. Over 1d: If the model is unchanged"
    )
    site.write("a.csv", unlabelled(line(0, -9)), append=True)
    assert "flag_rate_shifted" not in site.pull(9 * DAY).firing()


def test_the_warning_needs_no_label_or_evaluation_at_all_and_covers_many_classes(site):
    site.configure(classes=["a", "b", "c"], columns={"count": "n"})
    text = "".join(
        f"{format_time(NOW - hours * HOUR)},{name},,{n * (3 if name == 'c' and hours < 6 else 1)}\n"
        for hours in range(1, 400)
        for name, n in (("a", 5000), ("b", 300), ("c", 100))
    )
    site.write("a.csv", COUNTED + text)
    assert provisional(site.pull(), label="c") == [None] * 3
    assert "predicted 5.36% as c (usually 1.85%)" in site.alert("flag_rate_shifted").description


def test_a_new_version_learns_its_own_flag_rate(site):
    site.write("a.csv", COUNTED + unlabelled(line(40, 20) + line(20, 0, specificity=0.9)))
    for since, fires in ((None, True), (ago(days=20), False)):
        site.configure(columns={"count": "n"}, since=since)
        assert ("flag_rate_shifted" in site.pull().firing()) == fires


def test_the_warning_stays_within_its_part_of_the_budget():
    assert np.mean([flag_false_alarms((9, n), world) for world in BASIC.values() for n in range(60)]) <= 0.03


def test_the_interval_allows_for_rates_that_wobble_from_day_to_day():
    assert np.mean([provisional_covers((9, seed), BASIC["mild"])[0] for seed in range(100)]) >= 0.92


def test_many_classes_are_unmixed_with_intervals_that_cover():
    rng, mix = np.random.default_rng(1), np.array([0.8, 0.17, 0.03])
    confusion = np.array([[0.9, 0.07, 0.03], [0.15, 0.8, 0.05], [0.1, 0.1, 0.8]])
    exact = from_predictions(mix @ confusion, 1e4, Profile(confusion, np.full(3, 2000.0)))
    assert exact.prevalence == approx(mix)
    covered = []
    for _ in range(400):
        profile = Profile(rng.multinomial(2000, confusion) / 2000, np.full(3, 2000.0))
        lower, upper = from_predictions(rng.multinomial(10_000, mix @ confusion) / 1e4, 1e4, profile).limits
        covered.append((lower <= mix) & (mix <= upper))
    assert np.mean(covered, 0) == approx(0.95, abs=0.03)


@pytest.mark.parametrize(
    ("flagged", "rates", "rows", "reason"),
    [
        (0.3, [[0.7, 0.3], [0.66, 0.34]], 300, "too little skill"),
        (0.3, [[0.96, 0.04], [0.08, 0.92]], 10, "30 labelled rows"),
        (0.001, [[0.96, 0.04], [0.08, 0.92]], 3000, "the model has changed"),
    ],
)
def test_it_is_withheld_when_it_cannot_be_trusted(flagged, rates, rows, reason):
    found = from_predictions(np.array([1 - flagged, flagged]), 1e5, Profile(np.array(rates), np.full(2, rows * 1.0)))
    assert reason in found.withheld
    assert np.isnan([found.prevalence, *found.limits]).all()


def test_it_is_withheld_on_secom(site):
    folder = dataset("secom")
    site.now = 1_224_288_000  # 2008-10-18
    source, evaluation = {"path": str(folder / "production.csv.gz")}, {"file": str(folder / "reference.csv.gz")}
    site.configure(classes=["pass", "fail"], bucket="1d", source=source, evaluation=evaluation, reference="evaluation")
    metrics = site.pull()
    assert metrics.rows() > 400
    assert metrics.all("provisional_prevalence_ratio") == []


def test_scores_narrow_it_and_expose_a_slip_that_predictions_would_take_for_the_prior(site):
    rng = np.random.default_rng(2)
    site.write("holdout/a.csv", SCORED + as_csv(*scored(rng, 100_000, 0.01)))
    actual, scores = scored(rng, 100_000, 0.02)
    found = {}
    for name, live in (("scores", scores), ("none", np.full(len(scores), "")), ("slip", scores + 0.1 * ~actual)):
        site.configure(name=name, evaluation={"file": "holdout/a.csv"})
        site.write("a.csv", SCORED + as_csv(actual, live, (scores if name == "none" else live) >= 1.75, labelled=False))
        found[name] = provisional(site.pull())
    (lower, _, upper), (wide_lower, _, wide_upper) = found["scores"], found["none"]
    assert wide_lower < actual.mean() < wide_upper
    assert lower < actual.mean() < upper
    assert upper - lower < 0.7 * (wide_upper - wide_lower)
    assert found["slip"] == [None] * 3


@pytest.mark.parametrize("case", ["only flags have scores", "audits have weights"])
def test_scores_that_are_selective_or_weighted_do_not_mislead_it(site, case):
    rng = np.random.default_rng(3)
    actual, scores = scored(rng, 120_000, 0.02)
    flagged, some, ages = scores >= 1.75, rng.random(120_000) < 0.1, rng.integers(1, 20 * DAY, 120_000)
    if case == "only flags have scores":
        text = SCORED + as_csv(actual, np.where(flagged | some, scores.astype(str), ""), flagged, ages=ages)
    else:
        lines = (SCORED + as_csv(actual, scores, labelled=flagged | some, ages=ages)).splitlines()
        weights = ["w", *np.where(flagged, "1", np.where(some, "10", ""))]
        text = "".join(f"{row},{weight}\n" for row, weight in zip(lines, weights, strict=True))
        site.configure(columns={"weight": "w"}, labels={"maturity": "0s"})
    site.write("a.csv", text)
    assert provisional(site.pull(), "7d")[1] == approx(0.02, abs=0.004)

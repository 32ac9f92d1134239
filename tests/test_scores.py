"""Curves, costs and advice, from rows in files to the metrics."""

import numpy as np
import pytest
from scipy.special import expit
from scipy.stats import rankdata
from sklearn.metrics import average_precision_score, roc_auc_score

from monitor.errors import InputError
from monitor.spelling import DAY, HOUR
from tests.support.scores import FLAG, SCORED, THRESHOLD, as_csv, scored
from tests.support.site import COUNTED, EVALUATION, HEADER, ago, line, rows

approx = pytest.approx
COSTS = {"miss": 500, "false_alarm": 2}
KINDS = {
    "logits": lambda z: z,
    "probabilities": lambda z: expit(2 * z - 6),
    "saturated": lambda z: expit(25 * (z - 2)),
    "two decimals": lambda z: expit(2 * z - 5).round(2),
    "ranks": rankdata,
    "a narrow band": lambda z: 1000 + z * 1e-4,
    "a heavy tail": lambda z: np.exp(5 * z),
    "clipped": lambda z: z.clip(0, 3),
    "backward": lambda z: -z,
    "constant": lambda z: z * 0,
}


def assert_curves(metrics, actual, scores, window="30d", weight=None):
    expected = [f(actual, scores, sample_weight=weight) for f in (average_precision_score, roc_auc_score)]
    assert metrics("average_precision_ratio", window=window) == approx(expected[0], abs=0.005)
    assert metrics("roc_auc_ratio", window=window) == approx(expected[1], abs=0.002)


@pytest.mark.parametrize("kind", KINDS)
def test_the_areas_are_scikit_learns_in_every_window(site, kind):
    rng = np.random.default_rng(1)
    actual, z = scored(rng, 100_000)
    scores, ages = KINDS[kind](z), rng.integers(1, 10 * DAY, len(z))
    site.write("a.csv", SCORED + as_csv(actual, scores, z >= THRESHOLD, ages=ages))
    metrics = site.pull()
    for window, days in (("1d", 1), ("7d", 7), ("30d", 30)):
        assert_curves(metrics, actual[ages <= days * DAY], scores[ages <= days * DAY], window)


def test_small_batches_late_labels_a_change_of_scale_and_a_restart_keep_the_curves_right(site):
    rng, everything = np.random.default_rng(2), []
    site.configure(labels={"maturity": "0s"})
    site.write("a.csv", SCORED)
    for batch, size in enumerate([5, 40, 3000, 300, 3000, 20_000, 100, 9000, 9000, 50]):
        actual, z = scored(rng, size, 0.03, 2)
        scores = expit(z - 3) if batch < 6 else 0.2 + z / 1000
        for labelled in (False, True):
            site.write("a.csv", as_csv(actual, scores, z > 1, labelled, 3600 * (20 - batch), batch * 10**5), True)
            metrics = site.pull(1800 * (batch == 4))
        everything.append((actual, scores))
        if batch > 1:
            assert_curves(metrics, *np.concatenate(everything, 1))
    site.restart()
    assert site.pull()("average_precision_ratio") == approx(metrics("average_precision_ratio"), abs=1e-12)


def test_rows_and_labels_dated_later_wait_in_the_curves_too(site):
    site.now -= 1800
    site.configure(labels={"maturity": "0s"})
    cells = [("good", 0.1, 3, 2), ("defect", 0.5, 3, 2), ("good", 0.9, 3, 0), ("defect", 0.05, 0.25, 0.2)]
    text = "".join(
        f"{n},{ago(at)},good,{actual},{score},{ago(by)}\n" for n, (actual, score, at, by) in enumerate(cells)
    )
    site.write("a.csv", SCORED.replace("\n", ",labelled_at\n") + text)
    assert [site.pull(after)("roc_auc_ratio") for after in (0, 1500, 400)] == [1, 0.5, 0.25]


@pytest.mark.parametrize("mode", ["sampled", "positives_only", "weights"])
def test_every_label_mode_stands_for_the_population(site, mode):
    rng = np.random.default_rng(3)
    actual, scores = scored(rng, 60_000, 0.02, 2)
    flagged = scores >= THRESHOLD
    labelled = actual if mode == "positives_only" else flagged | (rng.random(len(actual)) < 0.2)
    weight = np.where(flagged, 1, (~flagged).sum() / (labelled & ~flagged).sum())
    text = SCORED + as_csv(actual, scores, labelled=labelled, ages=3 * HOUR)
    if mode == "weights":
        text = "".join(f"{row},{w}\n" for row, w in zip(text.splitlines(), ["w", *weight], strict=True))
    settings = {"labels": {"maturity": "1h", "mode": mode.replace("weights", "complete")}}
    site.configure(
        costs={"miss": 30, "false_alarm": 1}, columns={"weight": "w"} if mode == "weights" else {}, **settings
    )
    site.write("a.csv", text)
    metrics = site.pull()
    used = labelled | (mode == "positives_only")
    assert_curves(metrics, actual[used], scores[used], weight=None if mode == "positives_only" else weight[used])
    assert metrics("best_threshold") == approx(np.log(49 / 30) / 2 + 1, abs=0.12)


def test_what_selective_labels_or_scores_would_bias_is_withheld(site):
    actual, scores = scored(np.random.default_rng(4), 20_000, 0.02)
    flagged, some = scores >= THRESHOLD, np.arange(len(actual)) % 50 == 0
    for name, text in (
        ("labels", as_csv(actual, scores, labelled=flagged | some)),
        ("scores", as_csv(actual, np.where(flagged | some, scores.astype(str), ""), flagged)),
    ):
        site.configure(name=name, costs=COSTS, labels={"maturity": "0s"})
        site.write("a.csv", SCORED + text)
        metrics = site.pull()
        assert [metrics(name) for name in ("roc_auc_ratio", "average_precision_ratio", "best_threshold")] == [None] * 3
        assert (metrics("cost_per_outcome", policy="model") is None) == (name == "labels")


def test_a_bad_score_is_counted_and_left_out_of_the_curves_only(site, caplog):
    scores = ["0.9", '"0,2"', " 1e-1 ", "", "high", "NaN", "inf", "1e300"] + ["oops"] * 20
    text = "".join(f"{n},{ago(1)},good,{'good' if n % 8 else 'defect'},{s}\n" for n, s in enumerate(scores))
    site.write("a.csv", SCORED + text)
    metrics = site.pull()
    assert (metrics.rows(), metrics.rejected(), metrics("bad_scores_total")) == (28, {}, 24)
    assert (metrics("roc_auc_ratio"), metrics("rows_read_total"), metrics.firing()) == (1, 28, set())
    assert 'a.csv line 6: score "high" is not a finite number' in caplog.text


def test_scores_as_spreadsheets_show_them_keep_their_order(site):
    cells = [("defect", "1,000"), ("good", "0,998"), ("defect", "45 %"), ("good", "−1,250"), ("good", "0,300")]
    text = "".join(f"{n};{ago(1)};good;{actual};{score}\n" for n, (actual, score) in enumerate(cells))
    site.write("a.csv", SCORED.replace(",", ";") + text)
    metrics = site.pull()
    assert (metrics("bad_scores_total"), metrics("roc_auc_ratio")) == (0, approx(5 / 6))
    site.write("b.csv", f'{SCORED}7,{ago(1)},good,good,"1,744"\n8,{ago(1)},good,good,999\n')
    assert site.pull()("bad_scores_total") == 1


def test_rows_that_stand_for_many_are_rounded_by_what_they_stand_for(site):
    scores = np.linspace(-3000, 3000, 12_001) ** 3 / 1e9
    scores = np.where(abs(scores) > 1, scores, np.linspace(-1, 1, 12_001))
    n = np.rint([1e6 * np.exp(-(scores**2) * 2e3) + 1, 3e3 * np.exp(-((scores - 0.03) ** 2) * 2e3)])
    text = "".join(f"{ago(1)},good,{FLAG[c]},{n[c, i]:.0f},{scores[i]}\n" for c, i in np.argwhere(n).tolist())
    site.configure(columns={"count": "n"})
    site.write("a.csv", COUNTED.replace("\n", ",score\n") + text)
    assert_curves(site.pull(), np.repeat([0, 1], len(scores)), np.tile(scores, 2), weight=n.ravel())


def test_audits_that_rise_with_the_prior_bias_nothing(site):
    rng, parts = np.random.default_rng(8), []
    for days, prevalence, audited in ((6, 0.02, 0.05), (2, 0.2, 0.8)):
        actual, scores = scored(rng, 60_000, prevalence, 2)
        labelled = (scores >= THRESHOLD) | (rng.random(60_000) < audited)
        site.write(f"{days}.csv", SCORED + as_csv(actual, scores, None, labelled, days * DAY, days * 10**6))
        parts.append((actual, scores))
    site.configure(labels={"mode": "sampled", "maturity": "1h"})
    metrics, (actual, scores) = site.pull(), np.concatenate(parts, 1)
    assert metrics("recall_ratio", label="defect") == approx((scores >= THRESHOLD)[actual > 0].mean(), abs=0.012)
    assert metrics("average_precision_ratio") == approx(average_precision_score(actual, scores), abs=0.012)


def test_with_more_than_two_classes_a_score_is_ignored(site):
    site.configure(classes=["a", "b", "c"])
    site.write("a.csv", f"{SCORED}1,{ago(1)},a,a,0.3\n2,{ago(1)},b,b,high\n3,{ago(1)},c,b,0.9\n")
    metrics = site.pull()
    assert (metrics.rows(), metrics("bad_scores_total"), metrics("roc_auc_ratio")) == (3, 0, None)


def test_costs_need_no_scores_and_say_when_a_model_under_the_baseline_pays(site):
    site.configure(columns={"count": "n"}, costs=COSTS, segments=["line"], evaluation=EVALUATION)
    site.write("a.csv", COUNTED.replace("\n", ",line\n") + line(2, 0, extra=",A"))
    metrics = site.pull()
    for segment in ("all", "line=A"):
        costs = {s.labels["policy"]: s.value for s in metrics.all("cost_per_outcome", segment=segment, window="7d")}
        assert costs == approx({"model": (24 * 500 + 3988 * 2) / 1e5, "never_flag": 1.5})
    assert "well worth running although it is under the majority baseline" in site.alert("below_baseline").description


def test_the_advised_threshold_gives_what_it_says_and_fits_the_capacity(site):
    actual, scores = scored(np.random.default_rng(5), 100_000, 0.01)
    site.write("a.csv", SCORED + as_csv(actual, scores))
    for settings in ({"costs": COSTS}, {"review_capacity": "2%"}):
        site.configure(**settings)
        metrics = site.pull()
        flagged = scores >= metrics("best_threshold")
        stated = [metrics(f"best_threshold_{name}_ratio") for name in ("recall", "precision", "queue")]
        assert stated == approx([flagged[actual].mean(), actual[flagged].mean(), flagged.mean()], rel=0.002)
    assert 0.0197 < flagged.mean() <= 0.02
    assert metrics.all("cost_per_outcome") == []


def test_too_few_labels_or_backward_scores_give_no_advice(site):
    for name, prevalence, sign in (("few", 0.003, 1), ("backward", 0.1, -1)):
        actual, scores = scored(np.random.default_rng(6), 5000, prevalence)
        site.configure(name=name, costs=COSTS)
        site.write("a.csv", SCORED + as_csv(actual, sign * scores, scores > 2))
        metrics = site.pull()
        assert (metrics("best_threshold"), metrics("cost_per_outcome", policy="best_threshold")) == (None, None)
        assert metrics("roc_auc_ratio") is not None


def test_the_prior_drift_alert_advises_at_the_new_prior_and_not_the_windows(site):
    rng = np.random.default_rng(7)
    parts = [(scored(rng, 150_000, 0.01), 2, 22), (scored(rng, 15_000, 0.1), 0, 2)]
    text = "".join(
        as_csv(*part, ages=rng.integers(end * DAY + 1, start * DAY, len(part[0])), first_id=start * 10**6)
        for part, end, start in parts
    )
    site.configure(costs={"miss": 20, "false_alarm": 1})
    site.write("a.csv", SCORED + text)
    site.pull()
    advised = site.alert("prior_drift").description.partition("threshold of least cost is ")[2].partition(":")[0]
    assert float(advised) == approx(np.log(9 / 20) / 3.156 + 3.156 / 2, abs=0.12)
    site.configure(costs={"miss": 20, "false_alarm": 1}, since=ago(seconds=-60))
    site.pull()
    assert "cost" not in site.alert("prior_drift").description


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"classes": ["a", "b", "c"], "costs": COSTS}, "costs is for two classes only"),
        ({"classes": ["a", "b"], "review_capacity": 0.02}, "review_capacity needs positive"),
        ({"costs": {"miss": 5}}, "false_alarm"),
        ({"costs": {"miss": -5, "false_alarm": 1}}, "miss"),
        ({"review_capacity": 200}, "review_capacity .*share"),
    ],
)
def test_stakes_that_make_no_sense_are_refused(site, settings, message):
    site.configure(**settings)
    with pytest.raises(InputError, match=message):
        site.pull()


def test_a_score_column_that_is_named_must_exist(site):
    site.configure(columns={"score": "p_defect"})
    site.write("a.csv", HEADER + rows([1]))
    site.pull()
    assert "p_defect" in site.faults[0]

"""What the daemon exports and alerts on, from files to metrics."""

import math

import pytest

from monitor.spelling import DAY, HOUR
from tests.support.site import COUNTED, EVALUATION, HEADER, INFO, NOW, ago, line, rows

DRIFT = {"prior_drift", "accuracy_diverged"}
FLAGS = {"flag_rate_shifted"}
approx = pytest.approx


def watch(site, text, header=COUNTED, **settings):
    site.configure(**{"columns": {"count": "n"}, "evaluation": EVALUATION} | settings)
    site.write("line.csv", header + text)
    return site.pull()


def gap(metrics, **labels):
    return [metrics("accuracy_gap_ratio", cause=cause, **labels) for cause in ("evaluation_mix", "prior", "rates")]


def test_the_worked_example_comes_out_exactly_and_pages_nobody(site):
    metrics = watch(site, line(30, 0), windows=["1h", "30d"])
    assert metrics.cells(window="1h") == {
        ("defect", "defect"): 276,
        ("defect", "good"): 24,
        ("good", "defect"): 3988,
        ("good", "good"): 95712,
    }
    expected = {
        "reported_accuracy_ratio": 0.94,
        "balanced_accuracy_ratio": 0.94,
        "accuracy_ratio": 0.95988,
        "expected_accuracy_ratio": 0.95988,
        "majority_baseline_ratio": 0.997,
    }
    assert {name: metrics(name) for name in expected} == approx(expected, abs=1e-14)
    assert metrics("precision_ratio", label="defect") == approx(276 / 4264)
    assert gap(metrics) == approx([0.01988, 0, 0], abs=1e-14)
    assert (metrics.firing(), metrics.verdict()) == (INFO, "steady")


@pytest.mark.parametrize(
    ("change", "alerts", "verdict"),
    [
        ({"prevalence": 0.006}, DRIFT | FLAGS, "prior_moved"),
        ({"prevalence": 0.0015}, DRIFT, "prior_moved"),
        ({"recall": 0.8}, {"recall_dropped"}, "model_worse"),
        ({"specificity": 0.94}, {"recall_dropped"} | FLAGS, "model_worse"),
        ({"recall": 0, "specificity": 1}, {"recall_dropped"} | FLAGS, "model_worse"),
        ({"recall": 0.7, "prevalence": 0.01}, DRIFT | FLAGS | {"recall_dropped"}, "both"),
        ({"recall": 0.99, "specificity": 0.98}, FLAGS, "steady"),
    ],
)
def test_a_change_is_put_down_to_its_cause(site, change, alerts, verdict):
    metrics = watch(site, line(20, 1) + line(1, 0, **change))
    assert (metrics.firing() - INFO, metrics.verdict()) == (alerts, verdict)
    live = metrics("accuracy_ratio", window="1d")
    assert sum(gap(metrics, window="1d")) == approx(live - 0.94, abs=1e-14)
    if "recall_dropped" in alerts:
        assert site.alert("recall_dropped").label == ("good" if change.get("specificity") == 0.94 else "defect")


def test_a_prior_that_leaves_the_reported_accuracy_true_is_only_a_warning(site):
    measured_live = {"recall": {"defect": 0.92, "good": 0.96}, "prevalence": {"defect": 0.003}}
    metrics = watch(site, line(20, 1) + line(1, 0, prevalence=0.006), evaluation=measured_live)
    assert metrics.firing() == {"prior_drift", "below_baseline"} | FLAGS


def test_an_alert_keeps_its_start_through_restarts_and_silence(site):
    watch(site, line(20, 1) + line(1, 0, prevalence=0.006))
    site.restart()
    metrics = site.pull(45 * DAY)
    assert metrics.firing() == DRIFT | FLAGS | INFO | {"outcomes_stale"}
    assert site.alert("prior_drift").start == NOW
    assert (metrics.verdict(), metrics("accuracy_ratio")) == ("unknown", None)
    assert "the data runs from 2026-05-12 to 2026-05-31" in site.snapshot.notice


def test_a_gross_failure_fires_in_the_open_bucket_and_is_held_for_an_hour(site):
    watch(site, line(20, 0) + f"{ago(seconds=-60)},defect,defect,300\n{ago(seconds=-60)},good,good,1000\n")
    assert site.pull(120).firing() >= DRIFT
    site.write("line.csv", f"{ago(seconds=-130)},good,good,99000\n", append=True)
    assert site.pull(60).firing() >= DRIFT
    assert not site.pull(HOUR).firing() & DRIFT


@pytest.mark.parametrize(
    "evaluation",
    [
        {"file": "holdout.csv"},
        {"recall": {"defect": "92%", "good": 0.96}, "prevalence": {"defect": 0.5}, "rows": 600},
        {"accuracy": 0.94, "prevalence": {"good": 0.5, "defect": 0.5}},
    ],
)
def test_every_form_of_evaluation_gives_the_same_gap(site, evaluation):
    holdout = {"defect,defect": 276, "good,defect": 24, "defect,good": 12, "good,good": 288}
    site.write("./holdout.csv", "predicted,actual\n" + "".join(f"{cell}\n" * n for cell, n in holdout.items()))
    metrics = watch(site, line(20, 0), evaluation=evaluation)
    assert metrics("reported_accuracy_ratio") == approx(0.94)
    assert gap(metrics) == approx([0.01988, 0, 0], abs=1e-12)


def test_without_an_evaluation_the_reference_stands_in(site):
    metrics = watch(site, line(20, 1) + line(1, 0, prevalence=0.5), evaluation=None)
    assert metrics("reported_accuracy_ratio") is None
    assert gap(metrics, window="1d") == approx([0, -0.01988, 0], abs=1e-12)
    assert metrics.firing() >= DRIFT


@pytest.mark.parametrize(
    ("reference", "usual", "verdict"),
    [
        ({"learn": "7d"}, 0.003, "prior_moved"),
        ({"learn": "7d", "from": ago(days=10)}, 0.006, "steady"),
        ({"learn": "14d", "from": ago(days=10)}, None, "learning"),
        ({"from": ago(days=20)[:10], "to": ago(days=10)[:10]}, 0.003, "prior_moved"),
        ({"prevalence": {"defect": 0.003}}, 0.003, "prior_moved"),
        ("evaluation", 0.5, "prior_moved"),
    ],
)
def test_every_form_of_reference(site, reference, usual, verdict):
    metrics = watch(site, line(20, 10) + line(10, 0, prevalence=0.006), reference=reference)
    assert (metrics("reference_prevalence_ratio", label="defect"), metrics.verdict()) == (approx(usual), verdict)


def test_a_declared_prevalence_that_holds_is_steady_from_the_first_day(site):
    assert watch(site, line(1, 0), reference={"prevalence": {"defect": 0.003}}).verdict() == "steady"


def test_the_reference_is_frozen_against_a_backfill_and_ignores_a_stray_old_row(site):
    watch(site, "1999-01-01,good,good,1\n" + line(20, 0))
    site.write("older.csv", COUNTED + line(40, 20, prevalence=0.01))
    site.restart()
    metrics = site.pull()
    assert (metrics("reference_prevalence_ratio", label="defect"), metrics.verdict()) == (approx(0.003), "steady")


def test_a_rare_class_goes_on_learning_until_it_has_thirty_rows(site):
    days = "".join(f"{ago(days=d)},good,good,300\n{ago(days=d)},defect,defect,1\n" for d in range(20, -20, -1))
    metrics = watch(site, days)
    assert (metrics.verdict(), metrics("reference_recall_ratio", label="good")) == ("learning", 1)
    assert site.pull(10 * DAY)("reference_prevalence_ratio", label="defect") == approx(1 / 301)


def test_recalls_are_tested_against_the_evaluation_from_the_start_and_for_good(site):
    assert watch(site, line(2, -20, recall=0.6)).verdict() == "model_worse"
    assert site.pull(20 * DAY).verdict() == "model_worse"
    assert "from the first day" in site.alert("recall_dropped").description
    site.configure(columns={"count": "n"}, evaluation=EVALUATION, reference={"from": ago(days=2)})
    assert site.pull().verdict() == "steady"


def test_since_restarts_windows_and_recalls_but_keeps_the_priors_reference(site):
    text = line(40, 20, recall=0.99) + line(20, 0, prevalence=0.006)
    metrics = watch(site, text, since=ago(days=20))
    assert metrics("recall_ratio", label="defect") == approx(0.92) == metrics("reference_recall_ratio", label="defect")
    assert metrics("reference_prevalence_ratio", label="defect") == approx(0.003)
    assert metrics.verdict() == "prior_moved"


def test_each_segment_has_its_own_figures_reference_and_verdict(site):
    text = line(40, 0, recall=1, extra=",a") + line(20, 0, prevalence=0.00001, recall=0, extra=",b")
    text += line(40, 2, per_hour=25_000, extra=",c") + line(2, 0, per_hour=25_000, prevalence=0.03, extra=",c")
    metrics = watch(site, text, header="timestamp,predicted,actual,n,line\n", segments=["line"])
    assert [metrics("recall_ratio", segment=f"line={s}", window="7d", label="defect") for s in "ab"] == [1, 0]
    assert [metrics.verdict(f"line={s}") for s in "abc"] == ["steady", "steady", "prior_moved"]
    assert metrics("reference_prevalence_ratio", segment="line=b", label="defect") == approx(0.00001)


def test_a_window_with_one_true_class_exports_only_what_is_defined(site):
    site.write("a.csv", HEADER + rows(range(99)) + rows([99], predicted="defect"))
    metrics = site.pull()
    assert (metrics("recall_ratio", label="good"), metrics("prevalence_ratio", label="defect")) == (0.99, 0)
    undefined = [
        metrics("recall_ratio", label="defect"),
        metrics("balanced_accuracy_ratio"),
        metrics("matthews_correlation"),
    ]
    assert (undefined, metrics.firing()) == ([None] * 3, set())
    assert all(math.isfinite(sample.value) for sample in metrics.samples)


def test_a_class_that_is_never_predicted_has_recall_0_and_no_precision(site):
    site.write("a.csv", HEADER + rows(range(99)) + rows([99], actual="defect"))
    metrics = site.pull()
    assert (metrics("recall_ratio", label="defect"), metrics("precision_ratio", label="defect")) == (0, None)
    assert (metrics("accuracy_ratio"), metrics("majority_baseline_ratio"), metrics("balanced_accuracy_ratio")) == (
        0.99,
        0.99,
        0.5,
    )


def test_billions_of_rows_in_a_cell_do_not_overflow(site):
    metrics = watch(site, line(20, 0, per_hour=10**11))
    assert metrics.rows() == 480 * 10**11
    assert (metrics("matthews_correlation"), metrics.verdict()) == (
        approx((276 * 95712 - 24 * 3988) / math.sqrt(300 * 99700 * 4264 * 95736)),
        "steady",
    )


def test_past_ten_classes_the_errors_are_pooled(site):
    site.configure(classes=list(range(11)))
    site.write("a.csv", HEADER + rows([1], 3, 3) + rows([2], 4, 3) + rows([3], 5, 3) + rows([4], 5, ""))
    metrics = site.pull()
    assert metrics.cells() == {("3", "3"): 1, ("3", "(other)"): 2, ("(unlabelled)", "5"): 1}
    assert len(metrics.all("outcomes", window="1d")) == 33


def test_weights_restore_the_population_and_a_new_sampling_rate_is_no_drift(site):
    def sampled(start, end, weight):
        cells = [
            ("defect,defect", 276, 1),
            ("good,defect", 24, 1),
            ("defect,good", 4000, weight),
            ("good,good", 96000, weight),
        ]
        return "".join(f"{ago(h)},{cell},{n // w},{w}\n" for h in range(start, end, -1) for cell, n, w in cells)

    metrics = watch(
        site, sampled(480, 48, 10) + sampled(48, 0, 100), COUNTED[:-1] + ",w\n", columns={"count": "n", "weight": "w"}
    )
    assert metrics("prevalence_ratio", label="defect") == approx(300 / 100_300)
    assert (metrics.verdict(), metrics.cells(window="1d")["good", "good"]) == ("steady", 24 * 960)


def test_a_usual_weekend_is_not_stale_but_a_longer_silence_is(site):
    weeks = "".join(line(start, start - 5) for start in (26, 19, 12, 5))
    watch(site, weeks)
    assert "outcomes_stale" not in site.pull(2 * DAY).firing()
    metrics = site.pull(2 * DAY)
    assert (metrics.firing() - INFO, metrics.verdict()) == ({"outcomes_stale"}, "unknown")


def test_a_daily_delivery_is_learned_and_is_not_stale(site):
    watch(site, line(13, 0))
    for day in range(3):
        for _ in range(16):
            assert "outcomes_stale" not in site.pull(1.5 * HOUR).firing()
        site.write("line.csv", line(-day, -day - 1), append=True)
        site.pull()


def test_labels_that_stop_coming_are_stale_and_raise_no_drift(site):
    unlabelled = line(2, 0).replace(",good,good", ",good,").replace(",defect,good", ",defect,")
    unlabelled = unlabelled.replace(",good,defect", ",good,").replace(",defect,defect", ",defect,")
    metrics = watch(site, line(20, 2) + unlabelled, alerts={"stale_after": "6h"})
    assert (metrics.firing() - INFO, metrics.verdict()) == ({"labels_stale"}, "unknown")


def test_a_misspelt_rare_label_raises_rows_rejected_though_it_is_few_rows(site):
    site.write("a.csv", HEADER + rows(range(5000)) + rows(range(5000, 5015), "defect", "defekt"))
    assert site.pull().firing() == {"rows_rejected"}


@pytest.mark.parametrize("rare", ["", f"{ago(days=19)},other,other,3\n"])
def test_a_class_too_rare_to_learn_does_not_disable_the_main_alert(site, rare):
    text = rare + line(20, 1, prevalence=0.05, recall=0.5) + line(1, 0, prevalence=0.3, recall=0.5)
    metrics = watch(site, text, classes=["good", "defect", "other"], evaluation=None)
    assert metrics.firing() >= DRIFT
    assert gap(metrics, window="1d") == approx([0, -0.115, 0], abs=1e-6)


def test_a_segment_that_falls_silent_keeps_its_alert_until_the_user_accepts_a_new_normal(site):
    text = line(20, -70, extra=",a") + line(20, 2, extra=",b") + line(2, 0, recall=0.5, extra=",b")
    watch(site, text, "timestamp,predicted,actual,n,line\n", segments="line")
    assert "recall_dropped" in site.pull(60 * DAY).firing("line=b")
    site.configure(columns={"count": "n"}, segments="line", reference={"from": ago(days=-30)})
    assert site.pull().firing("line=b") == set()


def test_a_reference_period_with_no_rows_is_pointed_out(site, caplog):
    watch(site, line(20, 0), reference={"from": "2025-05-12", "to": "2025-05-26"})
    assert "No labelled row lies between reference.from and reference.to" in caplog.text

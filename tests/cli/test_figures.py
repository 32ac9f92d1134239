import json

import numpy as np
import pytest
from sklearn import metrics
from typer.testing import CliRunner

from monitor.cli import app
from monitor.errors import InputError
from tests.support.programs import priorwatch
from tests.support.scores import SCORED, as_csv, scored

HOLDOUT = "predicted,actual\n" + "1,1\n" * 276 + "0,1\n" * 24 + "1,0\n" * 12 + "0,0\n" * 288
WORKED = ("project", "--recall", 0.92, "--specificity", 0.96, "--prevalence", "0.3%")


@pytest.fixture
def report(tmp_path):
    def run(text, *options, as_json=True):
        (tmp_path / "a.csv").write_text(text)
        words = ["report", str(tmp_path / "a.csv"), *map(str, options), "--format", "json" if as_json else "text"]
        printed = CliRunner().invoke(app, words, catch_exceptions=False).stdout
        return json.loads(printed) if as_json else " ".join(printed.split())

    return run


def test_project_gives_the_worked_example_exactly():
    found = json.loads(priorwatch(*WORKED, "--format", "json").stdout)
    assert (found["accuracy"], found["balanced_accuracy"], found["majority_baseline"]) == (0.95988, 0.94, 0.997)
    assert found["confusion"] == {
        "positive": {"positive": 276, "negative": 24},
        "negative": {"positive": 3988, "negative": 95712},
    }
    assert (found["rows"], found["review_queue"]["queue"], round(found["precision"]["positive"], 4)) == (
        100_000,
        4264,
        0.0647,
    )
    text = " ".join(priorwatch(*WORKED).stdout.split())
    for words in ("95.988%", "99.7%", "4,264 flagged", "276 caught", "3,988 false alarms", "24 missed", "0.0647"):
        assert words in text


def test_report_restates_a_balanced_holdout(report):
    found = report(HOLDOUT, "--prevalence", 0.003)
    assert (found["accuracy"], found["majority_baseline"], found["positive"]) == (0.94, 0.5, "1")
    assert (found["projected"]["accuracy"], found["projected"]["confusion"]["0"]["1"]) == (0.95988, 3988)
    text = report(HOLDOUT, as_json=False)
    assert "really the balanced accuracy" in text
    assert "does not beat" not in text
    assert "Class mix 50% class 0, 50% class 1 Accuracy 94% Majority baseline 50%" in text


def test_a_model_that_never_flags_does_not_beat_the_baseline(report):
    text = "predicted,actual\nok,fraud\n" + "ok,ok\n" * 98 + "ok,ok"
    found = report(text)
    assert (found["accuracy"], found["majority_baseline"], found["balanced_accuracy"]) == (0.99, 0.99, 0.5)
    assert (found["recall"]["fraud"], found["precision"]["fraud"], found["mcc"]) == (0, None, None)
    assert "does not beat the majority baseline" in report(text, as_json=False)


@pytest.mark.parametrize("seed", range(6))
def test_report_agrees_with_scikit_learn_under_weights_counts_and_many_classes(report, seed):
    rng, classes = np.random.default_rng(seed), 2 + seed
    actual = rng.integers(classes, size=400)
    predicted = np.where(rng.random(400) < 0.6, actual, rng.integers(classes, size=400))
    weight, count, site = rng.uniform(0.1, 50, 400), rng.integers(1, 5, 400), rng.integers(2, size=400)
    text = "y,guess,w,n,site\n" + "".join(
        ",".join(map(str, row)) + "\n" for row in zip(actual, predicted, weight, count, site, strict=True)
    )
    found = report(text, "--actual", "y", "--predicted", "guess", "--weight", "w", "--count", "n", "--by", "site")
    for own, chosen in ((found, site >= 0), (found["segments"]["site=1"], site == 1)):
        labels, weights = (actual[chosen], predicted[chosen]), {"sample_weight": (weight * count)[chosen]}
        assert own["rows"] == count[chosen].sum()
        assert own["accuracy"] == pytest.approx(metrics.accuracy_score(*labels, **weights))
        assert own["balanced_accuracy"] == pytest.approx(metrics.balanced_accuracy_score(*labels, **weights))
        assert own["mcc"] == pytest.approx(metrics.matthews_corrcoef(*labels, **weights))
        for name, score in (("recall", metrics.recall_score), ("precision", metrics.precision_score)):
            assert list(own[name].values()) == pytest.approx(score(*labels, average=None, **weights))


def test_report_merges_spellings_and_counts_an_id_once(report):
    found = report("id,predicted,actual\n1,Fraud,\n2,ok,OK\n3,ok,ok\n1,fraud,FRAUD \n4,,ok\n5,ok,n/a\n")
    assert (found["rows"], found["labelled"], found["rejected"], found["accuracy"]) == (4, 3, 1, 1)
    assert len(found["recall"]) == 2


@pytest.mark.parametrize(
    ("stray", "meant"), [("good.", "good"), ("defekt", "defect"), ("godo", "good"), ("scrap", None), ("defect 2", None)]
)
def test_a_class_that_looks_misspelt_is_named(tmp_path, stray, meant):
    file = tmp_path / "rows.csv"
    file.write_text("predicted,actual\n" + "good,good\ndefect,defect\n" * 20 + f"good,{stray}\n")
    warning = f'warning: {file}: "{stray}" counts as a class of its own; if it means "{meant}", correct it\n'
    assert priorwatch("report", file).stderr == (warning if meant else "")


def test_a_file_of_one_class_has_no_balanced_accuracy(report):
    assert report("predicted,actual\n0,0\n0,0\n")["balanced_accuracy"] is None


AUDITED = "predicted,actual,n\n1,1,2760\n1,0,39880\n0,1,6\n0,0,23928\n0,,933426\n"


def test_report_withholds_what_selective_labels_would_bias_until_told_the_mode(report):
    found = report(AUDITED, "--count", "n")
    assert (found["accuracy"], found["recall"]["1"], found["review_queue"]) == (None, None, None)
    assert found["precision"] == {"0": None, "1": pytest.approx(276 / 4264)}
    assert "--labels sampled" in found["withheld"]
    found = report(AUDITED, "--count", "n", "--labels", "sampled")
    assert (found["accuracy"], found["recall"]["1"]) == pytest.approx((0.95988, 0.92))


def test_report_withholds_everything_for_a_feed_of_positives_until_told_the_mode(report):
    text = "predicted,actual,n\n1,1,276\n0,1,24\n1,,3988\n0,,95712\n"
    assert report(text, "--count", "n")["precision"] == {"0": None, "1": None}
    assert report(text, "--count", "n", "--labels", "positives_only")["accuracy"] == 0.95988


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ("", (), "a.csv: has no rows"),
        ("predicted,actual\n", (), "a.csv: has no rows"),
        ("guess,actual\n1,1\n", (), 'a.csv line 1: no column "predicted" among guess, actual'),
        ("predicted,actual,actual\n1,1,0\n", (), 'two columns are named "actual"'),
        (HOLDOUT, ("--by", "site"), 'no column "site"'),
        (HOLDOUT, ("--positive", "fraud"), '--positive "fraud" is not one of 0, 1'),
        (HOLDOUT, ("--encoding", "klingon"), "--encoding is not a text encoding"),
        ("predicted,actual\n1,fraud\n0,ok\n", (), "true labels are fraud, ok and the predictions 0, 1"),
        ("predicted,actual\n" + "".join(f"0.{i}1,1\n" for i in range(300)), (), "holds scores or ids"),
        ('[{"predicted": 1, "actual": 1}]', (), "one JSON document"),
        ("predicted,actual\n0,0\n", ("--prevalence", 0.1), "its recall is unknown"),
    ],
)
def test_a_bad_file_or_option_is_explained(report, text, options, message):
    with pytest.raises(InputError) as caught:
        report(text, *options)
    assert message in str(caught.value)


def test_bad_usage_exits_2_with_one_message_on_stderr():
    done = priorwatch("report", "missing.csv", status=2)
    assert (done.stdout, done.stderr) == ("", "priorwatch: missing.csv: no such file or folder; check the path\n")
    assert "is not a share" in priorwatch(*WORKED[:-1], "30", status=2).stderr


def test_control_characters_from_data_never_reach_the_terminal(report):
    assert "\x1b" not in report("predicted,actual\n\x1b[2Ja,\x1b[2Ja\nb,b\n", as_json=False)


COSTS = ("--miss-cost", 500, "--false-alarm-cost", 2)


def test_report_restates_the_curve_of_a_balanced_set_at_the_live_prior(report):
    actual, scores = scored(np.random.default_rng(1), 20_000, 0.5)
    found = report(SCORED + as_csv(actual, scores), "--positive", "defect", "--prevalence", "0.3%", *COSTS)
    weight = np.where(actual, 0.003 / actual.mean(), 0.997 / (1 - actual.mean()))
    for figures, weights in ((found, None), (found["projected"], weight)):
        expected = metrics.average_precision_score(actual, scores, sample_weight=weights)
        assert figures["average_precision"] == pytest.approx(expected, abs=0.005)
        assert figures["roc_auc"] == pytest.approx(metrics.roc_auc_score(actual, scores), abs=0.002)
    assert found["projected"]["best_threshold"] == pytest.approx(np.log(0.997 / 0.75) / 3.156 + 1.578, abs=0.05)
    assert found["projected"]["cost_per_outcome"]["never_flag"] == 1.5
    assert found["best_threshold"] < 0.5


def test_report_counts_bad_scores_and_survives_a_footer_that_names_a_third_class(report):
    found = report("predicted,actual,p\n1,1,0.9\n0,0,0.1\n0,1,#DIV/0!\n,Total,\n", "--score", "p")
    assert (found["rows"], found["rejected"], found["bad_scores"], found["roc_auc"]) == (3, 1, 1, 1)
    assert "roc_auc" not in report("predicted,actual,score\na,a,x\nb,b,1\nc,c,2\n")


def test_report_gives_a_provisional_prevalence_for_the_days_after_the_last_label(report):
    rng = np.random.default_rng(2)
    text = as_csv(*scored(rng, 50_000, 0.02), ages=3 * 86400)
    hidden, scores = scored(rng, 50_000, 0.06)
    text += as_csv(hidden, scores, labelled=False, first_id=10**6)
    lower, upper = report(SCORED + text)["provisional"]["intervals"]["defect"]
    assert 0.05 < lower < hidden.mean() < upper < 0.07


def test_project_gives_a_table_for_several_prevalences():
    options = (*WORKED[:-1], "0.003,0.1%", "--prevalence", "0.00001", *COSTS)
    found = json.loads(priorwatch(*options, "--format", "json").stdout)
    assert [row["cost_per_outcome"]["model"] for row in found["what_if"]] == [0.19976, 0.11992, 0.0803992]
    assert found["accuracy"] == 0.95988
    text = " ".join(priorwatch(*options).stdout.split())
    assert "Prevalence of positive 0.3% 0.1% 0.001% Accuracy 95.988% 95.996% 96% Majority baseline 99.7%" in text


def test_project_says_whether_the_model_pays_and_infers_the_prior_from_the_flag_rate():
    text = " ".join(priorwatch(*WORKED[:-2], "--flag-rate", "4.264%", *COSTS, "--review-capacity", "2%").stdout.split())
    assert "at prevalence 0.003 (provisional" in text
    assert "well worth running although it is under the majority baseline" in text
    assert "The queue is 2.13 times the review capacity of 2%" in text
    assert "does not pay" in " ".join(priorwatch(*WORKED, "--miss-cost", 5, "--false-alarm-cost", 2).stdout.split())


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (("--prevalence", "0,3"), "ambiguous"),
        (("--prevalence", "0,1%"), "ambiguous"),
        (("--prevalence", "3"), "not a share"),
        ((), "either --prevalence or --flag-rate"),
        (("--flag-rate", "1%"), "flags from 0.04 to 0.92"),
        (("--prevalence", "1%", "--miss-cost", "5"), "go together"),
        (("--prevalence", "1%", "--miss-cost", "nan", "--false-alarm-cost", "1"), "above 0"),
    ],
)
def test_project_refuses_what_is_ambiguous_or_impossible(options, message):
    with pytest.raises(InputError, match=message):
        CliRunner().invoke(app, [*map(str, WORKED[:-2]), *options], catch_exceptions=False)


def test_in_a_balanced_file_the_scores_say_which_class_is_positive(report):
    actual, scores = scored(np.random.default_rng(3), 600, 0.55)
    assert report(SCORED + as_csv(actual, scores))["positive"] == "defect"
    assert "higher scores go with the negative class" in report(
        SCORED + as_csv(actual, scores), "--positive", "good", as_json=False
    )

import doctest

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics

import monitor
from monitor import api


def test_the_docstring_examples_run():
    assert doctest.testmod(api) == (0, 3)


def test_the_worked_example():
    balanced = monitor.evaluate([1] * 300 + [0] * 300, [1] * 276 + [0] * 24 + [1] * 12 + [0] * 288)
    assert (balanced["accuracy"], balanced["balanced_accuracy"], balanced["baseline"]) == (0.94, 0.94, 0.5)
    live = monitor.project(0.92, 0.96, 0.003)
    assert live.keys() == balanced.keys()
    assert (live["accuracy"], live["baseline"], live["balanced_accuracy"]) == (0.95988, 0.997, 0.94)
    assert round(live["precision"], 4) == 0.0647


def test_one_fraud_in_a_hundred():
    actual = [1] + [0] * 99
    never, once = monitor.evaluate(actual, [0] * 100), monitor.evaluate(actual, [1, 1] + [0] * 98)
    assert [never[key] for key in ("accuracy", "baseline", "recall", "balanced_accuracy")] == [0.99, 0.99, 0, 0.5]
    assert [once[key] for key in ("accuracy", "recall", "precision")] == [0.99, 1, 0.5]


@pytest.mark.parametrize("seed", range(20))
def test_evaluate_agrees_with_scikit_learn(seed):
    rng = np.random.default_rng(seed)
    classes = rng.integers(2, 6)
    actual = np.append(rng.choice(classes, 200, p=rng.dirichlet(np.ones(classes))), np.arange(classes))
    predicted = np.where(rng.random(len(actual)) < 0.6, actual, rng.integers(classes, size=len(actual)))
    assert monitor.evaluate(actual, predicted) == pytest.approx(
        {
            "accuracy": metrics.accuracy_score(actual, predicted),
            "recall": metrics.recall_score(actual == 1, predicted == 1),
            "precision": metrics.precision_score(actual == 1, predicted == 1, zero_division=0),
            "baseline": np.bincount(actual).max() / len(actual),
            "specificity": metrics.recall_score(actual != 1, predicted != 1),
            "balanced_accuracy": metrics.balanced_accuracy_score(actual, predicted),
            "prevalence": (actual == 1).mean(),
            "mcc": metrics.matthews_corrcoef(actual, predicted),
        }
    )


@pytest.mark.parametrize(
    "actual",
    [
        [True, False, False, None],
        np.array([1.0, 0, 0, np.nan]),
        pd.Series([1, 0, 0, pd.NA], dtype="Int64", index=[9, 8, 7, 6]),
        pd.Series([True, False, False, pd.NA], dtype="boolean"),
        pd.Series(["1", " 0", "0.0", None], dtype="category"),
        ("1", 0, False, ""),
    ],
)
def test_any_container_and_spelling_gives_the_same_result(actual):
    assert monitor.evaluate(actual, [1, 1, 0, 1]) == monitor.evaluate([1, 0, 0], [1, 1, 0])


def test_a_class_that_is_only_predicted_is_not_in_the_balanced_accuracy():
    assert monitor.evaluate([0, 1, 1], [0, 1, 2])["balanced_accuracy"] == 0.75


def test_only_evaluate_turns_undefined_into_a_number():
    assert monitor.evaluate([1, 0], [0, 0])["precision"] == 0
    assert monitor.evaluate([1, 0], [0, 0], zero_division=1.0)["precision"] == 1
    assert set(monitor.evaluate([], []).values()) == {0}
    assert monitor.project(0, 1, 0.01)["precision"] is None


@pytest.mark.parametrize(
    ("actual", "predicted", "message"),
    [
        ([1, 0, 1], [1, 0], "actual has 3 labels and predicted has 2"),
        (["a", "b"], ["a", "b"], 'positive "1" is not among the labels a, b'),
        (["a", "a"], ["a", "a"], 'positive "1" is not among the labels a'),
        (["a", "b"], [0, 1], "none in common"),
        ([1, 0], [0.9, 0.2], "predicted holds scores"),
        ([1, 0], [1, None], "predicted is empty at position 1"),
        ([[1, 0]], [[1, 0]], "pass one label for each row"),
    ],
)
def test_bad_labels_raise_value_error(actual, predicted, message):
    with pytest.raises(ValueError, match=message):
        monitor.evaluate(actual, predicted)


def test_project_refuses_what_is_no_share():
    with pytest.raises(ValueError, match="prevalence is nan"):
        monitor.project(0.9, 0.9, float("nan"))

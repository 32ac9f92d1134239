import json

import pytest

from monitor.spelling import DAY, parse_time
from tests.support.datasets import NAMES, dataset, settings
from tests.support.programs import priorwatch
from tests.support.site import NOW

RATES = ("prevalence", "recall", "precision")


def groups(expected):
    yield "all", expected
    for column, values in expected["by_segment"].items():
        yield from ((f"{column}={value}", figures) for value, figures in values.items())


def wanted(figures, labels):
    found = {name: figures[name] for name in ("accuracy", "majority_baseline")}
    found |= {name: figures[name] if figures[f"{name}_defined"] else None for name in ("balanced_accuracy", "mcc")}
    found |= {(rate, label): figures[rate][label] for rate in RATES for label in labels}
    cells = zip(labels, figures["confusion_matrix"], strict=True)
    return found | {(a, "as", p): n for a, row in cells for p, n in zip(labels, row, strict=True)}


@pytest.mark.parametrize("part", ["reference", "production"])
@pytest.mark.parametrize("name", NAMES)
def test_report_equals_scikit_learn(name, part):
    _, expected = settings(name)
    by = [word for column in expected["segments"] for word in ("--by", column)]
    report = json.loads(priorwatch("report", dataset(name) / f"{part}.csv.gz", "--format", "json", *by).stdout)
    for segment, figures in groups(expected[part]):
        own = report if segment == "all" else report["segments"][segment]
        found = {key: own[key] for key in ("accuracy", "majority_baseline", "balanced_accuracy", "mcc")}
        found |= {(rate, label): value for rate in RATES for label, value in own[rate].items()}
        found |= {(a, "as", p): n for a, row in own["confusion"].items() for p, n in row.items()}
        assert found == pytest.approx(wanted(figures, expected["labels"]), abs=1e-12), segment
        assert (own["rows"], own["labelled"]) == (figures["rows"], figures["labelled"])


@pytest.mark.parametrize("name", NAMES)
def test_the_daemon_equals_scikit_learn(site, name):
    model, expected = settings(name)
    site.configure(**model, windows=["1200d"], segment_windows=["1200d"])
    labels = expected["labels"]
    metrics = site.pull(parse_time(expected["production"]["last"][:10] + "T00:00Z").timestamp() + DAY - NOW)
    assert metrics("reported_accuracy_ratio") == pytest.approx(expected["reference"]["accuracy"], abs=1e-12)
    for segment, figures in groups(expected["production"]):
        at = {"segment": segment, "window": "1200d"}
        found = {key: metrics(f"{key}_ratio", **at) for key in ("accuracy", "majority_baseline", "balanced_accuracy")}
        found["mcc"] = metrics("matthews_correlation", **at)
        found |= {(rate, label): metrics(f"{rate}_ratio", label=label, **at) for rate in RATES for label in labels}
        found |= {(a, "as", p): metrics("outcomes", actual=a, predicted=p, **at) for a in labels for p in labels}
        assert found == pytest.approx(wanted(figures, labels), abs=1e-12), segment

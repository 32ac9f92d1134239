"""The Python interface, and how quickly the commands start."""

import timeit
from functools import partial

import numpy as np

import monitor
from benchmarks.speed.processes import Bench, timed


def _scikit_learn(actual: object, predicted: object) -> dict[str, float]:
    from sklearn import metrics

    (tn, fp), (fn, tp) = metrics.confusion_matrix(actual, predicted)
    calls = {"mcc": metrics.matthews_corrcoef}
    calls |= {
        name: getattr(metrics, f"{name}_score") for name in ("accuracy", "recall", "precision", "balanced_accuracy")
    }
    prevalence = (tp + fn) / (tn + fp + fn + tp)
    rest = {"specificity": tn / (tn + fp), "prevalence": prevalence, "baseline": max(prevalence, 1 - prevalence)}
    return {name: call(actual, predicted) for name, call in calls.items()} | rest


def evaluate(bench: Bench) -> None:
    rng = np.random.default_rng(0)
    for size in (100, 10_000_000):
        actual = (rng.random(size) < max(0.003, 10 / size)).astype(int)
        predicted = np.where(rng.random(size) < 0.04, 1 - actual, actual)
        for kind, labels in (("arrays", (actual, predicted)), ("lists", (actual.tolist(), predicted.tolist()))):
            ours, theirs = (partial(job, *labels) for job in (monitor.evaluate, _scikit_learn))
            expected = theirs()
            assert all(np.isclose(value, expected[name]) for name, value in ours().items())
            number = max(1, 5000 // size)
            mine, other = (
                np.median(timeit.repeat(job, number=number, repeat=bench.runs)) / number for job in (ours, theirs)
            )
            print(f"{size:,} labels in {kind}: {mine:.3g} s; scikit-learn {other:.3g} s, {other / mine:.0f}×")


def start(bench: Bench) -> None:
    command = bench.python("priorwatch").with_name("priorwatch")
    jobs = {
        "--help": [command, "--help"],
        "project": [command, "project", "--recall", 0.92, "--specificity", 0.96, "--prevalence", 0.003],
        **{f"import {name}": [bench.python(name), "-c", f"import {name}"] for name in ("nannyml", "evidently")},
    }
    for name, result in bench.in_turns({name: partial(timed, job) for name, job in jobs.items()}).items():
        print(f"{name}: {result.seconds:.2f} s")
    for name in ("priorwatch", "nannyml", "evidently"):
        size = sum(file.lstat().st_size for file in (bench.folder / name).rglob("*") if "pip" not in file.parts)
        print(f"an environment with {name}: {size / 1e6:,.0f} MB")

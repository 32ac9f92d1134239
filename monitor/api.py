"""The Python interface."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from monitor.errors import InputError
from monitor.spelling import BLANKS, MAX_CLASSES, canonical, display, listed, quoted, text
from monitor.stats.arrays import Floats, ratio
from monitor.stats.rates import rates
from monitor.stats.summary import plain, projection
from monitor.stats.wording import PER

_BLANKS = BLANKS | {"nat"}


def evaluate(
    actual: Iterable[Any], predicted: Iterable[Any], positive: Any = 1, *, zero_division: float = 0.0
) -> dict[str, float]:
    """Accuracy beside its baseline, and the rates that travel between populations.

    Rows whose `actual` is None, NaN or empty are left out. With more than two classes, `recall`,
    `precision`, `specificity` and `prevalence` are those of `positive` against the rest.

    >>> never_flags = evaluate([1] + [0] * 99, [0] * 100)
    >>> never_flags["accuracy"], never_flags["baseline"], never_flags["recall"]
    (0.99, 0.99, 0.0)
    """
    (true_values, true_codes), (said_values, said_codes) = (
        _factorize(actual, "actual"),
        _factorize(predicted, "predicted"),
    )
    if len(true_codes) != len(said_codes):
        raise InputError(
            f"actual has {len(true_codes)} labels and predicted has {len(said_codes)}; pass one each for every row"
        )
    pairs = true_codes.astype(np.intp) * len(said_values) + said_codes
    cells = np.bincount(pairs, minlength=len(true_values) * len(said_values)).reshape(
        len(true_values), len(said_values)
    )
    classes = {canonical(positive): 0}
    found = []
    for row, column in np.argwhere(cells):
        true, said = canonical(true_values[row]), canonical(said_values[column])
        if said in _BLANKS and said not in classes:
            raise InputError(
                f"predicted is empty at position {np.argmax(said_codes == column)}; fill it in or drop the row"
            )
        if true not in _BLANKS or true in classes:
            found.append(
                (classes.setdefault(true, len(classes)), classes.setdefault(said, len(classes)), cells[row, column])
            )
    confusion = np.zeros((max(2, len(classes)),) * 2)
    for true_class, said_class, rows in found:
        confusion[true_class, said_class] += rows
    true_seen, said_seen = confusion.sum(1) > 0, confusion.sum(0) > 0
    # One label alone may be the negative class, but the default of 1 has no opposite other than 0.
    others = list(classes)[1:]
    strangers = len(others) > 1 or (canonical(positive) == "1" and others not in ([], ["0"], ["-1"], ["2"]))
    if strangers and not (true_seen[0] or said_seen[0]):
        raise InputError(f"positive {quoted(positive)} is not among the labels {listed(others)}; pass one of them")
    if len(classes) > 2 and not (true_seen & said_seen).any():
        raise InputError(
            f"actual has {listed(map(display, true_values))} and predicted has {listed(map(display, said_values))}, "
            "with none in common; spell them alike"
        )
    return {
        name: zero_division if np.isnan(value) else float(value)
        for name, value in _figures(confusion, zero_division).items()
    }


def project(recall: float, specificity: float, prevalence: float) -> dict[str, float | None]:
    """What `evaluate` would give for a model with these rates at this prevalence. Undefined is None.

    >>> project(recall=0.92, specificity=0.96, prevalence=0.003)["accuracy"]
    0.95988
    """
    for name, value in (("recall", recall), ("specificity", specificity), ("prevalence", prevalence)):
        if not 0 <= value <= 1:
            raise InputError(f"{name} is {value}; give a share from 0 to 1")
    figures = _figures(projection(recall, specificity, prevalence, PER).weighted, np.nan)
    return {name: plain(value) for name, value in figures.items()}


def _figures(confusion: Floats, empty: float) -> dict[str, Any]:
    """The positive class comes first."""
    found = rates(confusion)
    # Past two classes, one that is only ever predicted is left out of the mean, as in scikit-learn.
    present = ~np.isnan(found.recall)
    recalls = found.recall[present] if present.sum() >= 2 else np.where(present, found.recall, empty)
    return {
        "accuracy": found.accuracy,
        "recall": found.recall[0],
        "precision": found.precision[0],
        "baseline": found.majority_baseline,
        "specificity": ratio(confusion[1:, 1:].sum(), confusion[1:].sum()),
        "balanced_accuracy": recalls.mean(),
        "prevalence": found.prevalence[0],
        "mcc": found.mcc,
    }


def _factorize(labels: Iterable[Any], name: str) -> tuple[list[Any], NDArray[Any]]:
    """The values that may occur, and each row's index among them."""
    array = np.asarray(labels if hasattr(labels, "__array__") or isinstance(labels, str) else list(labels))
    if array.ndim == 2 and array.shape[1] == 1:
        array = array[:, 0]
    if array.ndim != 1:
        raise InputError(f"{name} has shape {array.shape}; pass one label for each row")
    if array.dtype.kind in "biu" and len(array) and array.min() >= 0 and array.max() < MAX_CLASSES:
        return list(range(int(array.max()) + 1)), array.astype(np.uint8)
    if array.dtype.kind == "O":
        # Mixed objects cannot be sorted, and hashing them is quicker than making text of every row.
        items = array.tolist()
        distinct = dict.fromkeys(items)
        spellings, codes = _factorize(np.array([text(item) for item in distinct], str), name)
        code_of = dict(zip(distinct, codes.tolist(), strict=True))
        return spellings, np.fromiter(map(code_of.__getitem__, items), np.intp, len(items))
    values = np.unique(array)
    if len(values) > 5 * MAX_CLASSES or (array.dtype.kind == "f" and (values[np.isfinite(values)] % 1).any()):
        raise InputError(f"{name} holds scores or ids ({listed(values.tolist(), 3)}); pass class labels")
    return values.tolist(), np.searchsorted(values, array)

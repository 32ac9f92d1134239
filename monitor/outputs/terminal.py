"""Reports as plain text. Accuracy never appears without the class mix and the baseline."""

import textwrap
from collections.abc import Iterator, Sequence

import numpy as np
from rich.cells import cell_len

from monitor.spelling import printable
from monitor.stats.summary import Report, Summary
from monitor.stats.wording import amount, mix, named, percent


def report_text(report: Report, title: str) -> str:
    blocks = [[printable(title)], *_summary(report.overall, report.per)]
    if projected := report.projected:
        heading = f"Restated at {mix(projected.classes, projected.rates.prevalence, projected.positive)}"
        blocks += [[printable(f"{heading}, for {amount(report.per)} outcomes")], *_summary(projected, report.per)]
    if report.segments:
        blocks.append(_segments(report))
    return "\n\n".join("\n".join(block) for block in blocks if block)


def _summary(summary: Summary, per: float) -> Iterator[list[str]]:
    classes, rates = summary.classes, summary.rates
    if summary.withheld:
        yield paragraph(summary.withheld)
    elif not summary.counted.any():
        yield paragraph("No row has a true label, so nothing can be estimated.")
        return
    else:
        commonest = named(classes[rates.prevalence.argmax()])
        balanced = _with_limits(summary, "balanced_accuracy", ())
        yield table(
            [
                ["Class mix", mix(classes, rates.prevalence, None)],
                ["Accuracy", percent(float(rates.accuracy), 3)],
                [
                    "Majority baseline",
                    f"{percent(float(rates.majority_baseline), 3)} (always guess {commonest})",
                ],
                ["Balanced accuracy", balanced],
                ["MCC", "unknown" if np.isnan(rates.mcc) else f"{rates.mcc:.4f}"],
            ],
            numeric=False,
        )
        yield paragraph(" ".join(_remarks(summary)))
    if summary.audit:
        yield paragraph(summary.audit.explain(classes))
    names, limits = ("prevalence", "recall", "precision"), " (95% limits)" * bool(summary.intervals)
    rows = [[name, *(_with_limits(summary, rate, (index,)) for rate in names)] for index, name in enumerate(classes)]
    yield table([["Class", *(name + limits for name in names)], *rows], numeric=False)
    cells = [[f"actual {name}", *map(amount, row)] for name, row in zip(classes, summary.counted, strict=True)]
    yield table([["Confusion matrix", *(f"predicted {name}" for name in classes)], *cells])
    if not summary.withheld and not np.array_equal(summary.counted, summary.weighted):
        yield paragraph("The matrix shows rows as counted; the rates and the queue are weighted.")
    if (queue := summary.queue(per)) and summary.positive is not None:
        precision = rates.precision[summary.positive]
        yield paragraph(
            f"Review queue for {named(classes[summary.positive])} per {amount(per)}: "
            f"{amount(queue['queue'])} flagged, of which {amount(queue['caught'])} caught and "
            f"{amount(queue['false_alarms'])} false alarms"
            f"{'' if np.isnan(precision) else f' (precision {precision:.3g})'}; {amount(queue['missed'])} missed."
        )


def _with_limits(summary: Summary, name: str, index: tuple[int, ...]) -> str:
    value = float(np.asarray(getattr(summary.rates, name))[index])
    if name not in summary.intervals or np.isnan(value):
        return percent(value)
    lower, upper = (percent(float(np.asarray(limit)[index])) for limit in summary.intervals[name])
    return f"{percent(value)} ({lower} to {upper})"


def _remarks(summary: Summary) -> Iterator[str]:
    rates = summary.rates
    if np.ptp(rates.prevalence) <= 0.1 / len(summary.classes):
        yield (
            "The classes are balanced here, so this accuracy is really the balanced accuracy: the mean of the "
            "recalls. It will not hold at another class mix; --prevalence restates it."
        )
    if rates.accuracy <= rates.majority_baseline + 1e-12:
        yield (
            f"The model does not beat the majority baseline: always guessing "
            f"{named(summary.classes[rates.prevalence.argmax()])} is at least as accurate. "
            "Judge it by recall and precision instead."
        )


def _segments(report: Report) -> list[str]:
    positive, classes = report.overall.positive, report.overall.classes
    of = [] if positive is None else [f"{name} of {classes[positive]}" for name in ("recall", "precision")]
    rows = [["Segment", "rows", "class mix", "accuracy", "baseline", "balanced", *of]]
    for name, summary in report.segments.items():
        rates = summary.rates
        shares = [rates.accuracy, rates.majority_baseline, rates.balanced_accuracy]
        shares += [] if positive is None else [rates.recall[positive], rates.precision[positive]]
        rows.append(
            [name, amount(summary.rows), mix(classes, rates.prevalence, positive), *(percent(float(s)) for s in shares)]
        )
    return table(rows)


def paragraph(text: str, indent: str = "") -> list[str]:
    return textwrap.wrap(
        printable(text),
        100,
        initial_indent=indent,
        subsequent_indent=indent * 2,
        break_long_words=False,
        break_on_hyphens=False,
    )


def table(rows: Sequence[Sequence[str]], numeric: bool = True) -> list[str]:
    cells = [[printable(cell) for cell in row] for row in rows]
    widths = [max(map(cell_len, column)) for column in zip(*cells, strict=True)]

    def pad(cell: str, column: int) -> str:
        space = " " * (widths[column] - cell_len(cell))
        return space + cell if numeric and column else cell + space

    return ["   ".join(pad(cell, column) for column, cell in enumerate(row)).rstrip() for row in cells]

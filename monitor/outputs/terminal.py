"""Reports as plain text. Accuracy never appears without the class mix and the baseline."""

import textwrap
from collections.abc import Iterator, Sequence

import numpy as np
from rich.cells import cell_len

from monitor.spelling import printable
from monitor.stats.summary import Report, Summary
from monitor.stats.wording import amount, exact, mix, named, number, percent


def report_text(report: Report, title: str) -> str:
    blocks = [[printable(title)]]
    # A projection at several prevalences has no one set of figures.
    if report.counts or not report.what_if:
        blocks += _summary(report.overall, report.per)
    if report.bad_scores:
        blocks.append(paragraph(f"Rows left out of the curves for a bad score: {report.bad_scores:,}."))
    if report.provisional:
        guess = report.provisional.sentence(report.overall.classes, report.overall.positive)
        blocks.append(paragraph(f"The latest days have no labels yet. {guess}"))
    if report.what_if:
        blocks.append(_what_if(report.what_if, report.per))
    elif projected := report.projected:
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
                *_areas(summary),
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
    if summary.decision:
        yield paragraph(" ".join(summary.decision.sentences()))


def _areas(summary: Summary) -> list[list[str]]:
    if not (curve := summary.decision and summary.decision.curve):
        return []
    chance = f"{curve.average_precision:.4f} (random scores give {number(curve.caught[-1])})"
    return [["Average precision", chance], ["ROC AUC", f"{curve.roc_auc:.4f}"]]


def _what_if(summaries: Sequence[Summary], per: float) -> list[str]:
    """A column for each prevalence, since the figures outnumber them."""
    columns = [dict(_what_if_figures(summary, per)) for summary in summaries]
    names = dict.fromkeys(name for column in sorted(columns, key=len, reverse=True) for name in column)
    return table([[name, *(column.get(name, "–") for column in columns)] for name in names])


def _what_if_figures(summary: Summary, per: float) -> Iterator[tuple[str, str]]:
    rates, positive, queue = summary.rates, summary.positive, summary.queue(per)
    assert positive is not None
    yield f"Prevalence of {summary.classes[positive]}", percent(rates.prevalence[positive])
    yield "Accuracy", percent(float(rates.accuracy), 3)
    yield "Majority baseline", percent(float(rates.majority_baseline), 3)
    yield "Precision", percent(rates.precision[positive])
    if queue:
        yield f"Flagged per {amount(per)}", amount(queue["queue"])
        yield from ((f"  {name.replace('_', ' ')}", amount(queue[name])) for name in ("caught", "false_alarms"))
        if summary.decision and (capacity := summary.decision.stakes.capacity) > 0:
            yield "  of the review capacity", percent(queue["queue"] / per / capacity, 1)
        yield "Missed", amount(queue["missed"])
    if decision := summary.decision:
        if decision.curve:
            yield "Average precision", f"{decision.curve.average_precision:.4f}"
        for policy, cost in decision.costs.items():
            yield f"Cost per outcome: {policy.replace('_', ' ')}", number(cost)
        if advice := decision.advice:
            yield "Best threshold", exact(advice.threshold) if advice.queue else "never flag"
            yield "  its recall", percent(advice.recall)
            yield "  its precision", percent(advice.precision)
            yield "  its queue", amount(per * advice.queue)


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

"""Reports and snapshots as plain text. Accuracy never appears without the class mix and the baseline."""

import textwrap
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

import numpy as np
from rich.cells import cell_len

from monitor.outputs.catalogue import ALERTS, SEVERITIES
from monitor.spelling import HOUR, printable
from monitor.stats.summary import Report, Summary
from monitor.stats.wording import amount, mix, named, percent, when

if TYPE_CHECKING:
    from monitor.stats.snapshot import Snapshot

VERDICT_WORDS = {
    "learning": "still learning what is usual",
    "unknown": "cannot tell from the data at hand",
    "steady": "neither the prior nor the model has changed",
    "prior_moved": "the prior moved; no recall is known to have dropped",
    "model_worse": "the model got worse; the prior is not known to have moved",
    "both": "the prior moved, and the model got worse",
}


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


def status_text(snapshots: Sequence["Snapshot"], least: str = "info") -> str:
    """Each model's verdict, and its alerts of at least this severity."""
    blocks = []
    for snapshot in snapshots:
        verdict = snapshot.verdicts["all"]
        lines = [printable(f"{snapshot.model}: {verdict} ({VERDICT_WORDS[verdict]})")]
        notes = [snapshot.notice, *(health.error for health in snapshot.sources.values()), _headline(snapshot)]
        if (figures := snapshot.figures) and (audit := figures.longest(0).audit) and not figures.bias:
            notes.append(audit.explain(figures.classes))
        firing = {alert.key for alert in snapshot.firing}
        for alert in snapshot.firing:
            severity = ALERTS[alert.name].severity_for(alert.segment)
            repeats = (alert.name, "all", alert.label) in firing and alert.segment != "all"
            repeats |= alert.name == "prior_drift" and ("accuracy_diverged", alert.segment, None) in firing
            if severity in SEVERITIES[SEVERITIES.index(least) :] and not repeats:
                where = "" if alert.segment == "all" else f" in {alert.segment}"
                notes.append(f"{severity.upper()} {alert.name}{where}: {alert.description}")
        blocks.append(
            "\n".join(lines + [line for note in dict.fromkeys(notes) if note for line in paragraph(note, "  ")])
        )
    return "\n\n".join(blocks)


def _headline(snapshot: "Snapshot") -> str | None:
    """The figures of the shortest window that has any."""
    figures = snapshot.figures
    if figures is None:
        return None
    evaluation, frontier = figures.policy.evaluation, figures.maturity.frontier
    reported = f" (reported {percent(evaluation.accuracy)})" if evaluation else ""
    until = f" to {when(frontier)} (later labels may be pending)" if snapshot.time - frontier > 2 * HOUR else ""
    for window in sorted(figures.windows, key=lambda window: window.mature.rows[0].sum()):
        rates = window.estimates.rates
        if not np.isnan(rates.accuracy[0]):
            return (
                f"Over {window.name}{until}, at {mix(figures.classes, rates.prevalence[0], figures.positive)}: "
                f"accuracy {percent(rates.accuracy[0])}{reported}, majority baseline "
                f"{percent(rates.majority_baseline[0])}, balanced accuracy {percent(rates.balanced_accuracy[0])}."
            )
    return None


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

"""The commands that need no config and keep no state."""

import json
import math
from contextlib import ExitStack
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from monitor.cli import logs
from monitor.errors import InputError
from monitor.spelling import canonical, parse_share, quoted

if TYPE_CHECKING:
    from monitor.stats.stakes import Stakes
    from monitor.stats.summary import Report


class Labels(StrEnum):
    COMPLETE = "complete"
    SAMPLED = "sampled"
    POSITIVES_ONLY = "positives_only"


def _share(text: str) -> float:
    try:
        return parse_share(text)
    except ValueError as error:
        raise typer.BadParameter(f"{quoted(text)} {error}") from None


def _share_option(help: str) -> typer.models.OptionInfo:
    return typer.Option(parser=_share, metavar="SHARE", help=help)  # type: ignore[no-any-return]


def _column(help: str, *names: str) -> typer.models.OptionInfo:
    return typer.Option(*names, metavar="COLUMN", help=help)  # type: ignore[no-any-return]


def _prevalences(given: list[str] | None) -> list[float]:
    """0,3 is a decimal comma as often as a list, so a list may not hold a bare 0 or 1."""
    shares: list[float] = []
    for text in given or ():
        parts = [part.strip() for part in text.split(",")]
        if len(parts) > 1 and any(part.isdigit() for part in parts):
            raise InputError(f"--prevalence {quoted(text)} is ambiguous; use decimal points: 0.003, or 0.3%,1%")
        try:
            shares += map(parse_share, parts)
        except ValueError as error:
            raise InputError(f"--prevalence {quoted(text)} {error}") from None
    return shares


def _stakes(miss: float | None, false_alarm: float | None, capacity: float | None) -> "Stakes":
    from monitor.stats.stakes import Stakes

    costs = [cost for cost in (miss, false_alarm) if cost is not None]
    if len(costs) == 1 or not all(0 < cost <= 1e15 for cost in costs):
        raise InputError("--miss-cost and --false-alarm-cost go together; give both, each above 0")
    if capacity == 0:
        raise InputError("--review-capacity is 0; give the share of outcomes that can be reviewed, such as 2%")
    return Stakes(*(math.nan if value is None else value for value in (miss, false_alarm, capacity)))


Prevalences = Annotated[
    list[str] | None,
    typer.Option(metavar="SHARE", help="State the figures at this prevalence: 0.003 or 0.3%. Several give a table."),
]
MissCost = Annotated[float | None, typer.Option(metavar="COST", help="What a missed positive costs.")]
FalseAlarmCost = Annotated[float | None, typer.Option(metavar="COST", help="What a false alarm costs.")]
Capacity = Annotated[float | None, _share_option("The share of outcomes that can be reviewed.")]
FormatOption = Annotated[logs.Format, typer.Option("--format", help="How to print the result.")]
Per = Annotated[
    int, typer.Option(min=1, max=10**15, metavar="N", help="State the review queue per this many outcomes.")
]


def report(
    file: Annotated[str, typer.Argument(help="CSV, JSON Lines, Parquet or Excel; or a quoted glob.")],
    positive: Annotated[
        str | None,
        typer.Option(metavar="CLASS", help="The class that gets flagged. Default: 1, true or yes, else the rarer one."),
    ] = None,
    prevalence: Prevalences = None,
    miss_cost: MissCost = None,
    false_alarm_cost: FalseAlarmCost = None,
    review_capacity: Capacity = None,
    by: Annotated[list[str] | None, _column("Also give figures for each value of this column. Repeatable.")] = None,
    predicted: Annotated[str, _column("The model's label.")] = "predicted",
    actual: Annotated[str, _column("The true label.")] = "actual",
    score: Annotated[str | None, _column("Higher for the positive class. Default: score, if there is one.")] = None,
    id: Annotated[str | None, _column("Rows with one id count once. Default: id, if there is one.")] = None,
    timestamp: Annotated[str | None, _column("Tells a repeat from another row with the same id.")] = None,
    labelled_at: Annotated[str | None, _column("Tells which of an id's labels is the latest.")] = None,
    count: Annotated[str | None, _column("The row stands for this many identical outcomes.")] = None,
    weight: Annotated[str | None, _column("1 / the row's chance of being sampled.")] = None,
    classes: Annotated[
        str | None, typer.Option(metavar="A,B", help="Reject rows with any other label. Default: the labels found.")
    ] = None,
    labels: Annotated[Labels, typer.Option(help="How rows come to have a label.")] = Labels.COMPLETE,
    encoding: Annotated[str, typer.Option(help="The file's text encoding.")] = "utf-8",
    sheet: Annotated[str | None, typer.Option(help="The sheet of a workbook. Default: the one with outcomes.")] = None,
    timestamp_format: Annotated[str | None, typer.Option(help="How times are written, such as %d/%m/%Y.")] = None,
    per: Per = 100_000,
    format: FormatOption = logs.Format.TEXT,
    html: Annotated[Path | None, typer.Option(metavar="FILE", help="Also write the report, with plots, here.")] = None,
) -> None:
    """Audit one file of predictions and true labels."""
    from pydantic import ValidationError

    from monitor import audit
    from monitor.config.sources import Columns, FilesSource
    from monitor.counting.rules import RowRules, named_columns

    logs.configure()
    names = {"id": id, "timestamp": timestamp, "labelled_at": labelled_at, "count": count, "weight": weight}
    names["score"] = score
    prevalences, stakes = _prevalences(prevalence), _stakes(miss_cost, false_alarm_cost, review_capacity)
    try:
        source = FilesSource(path=file, encoding=encoding, sheet=sheet, timestamp_format=timestamp_format)
        columns = Columns.model_validate({"predicted": predicted, "actual": actual, **names})
    except ValidationError as error:
        fault = error.errors()[0]
        raise InputError(f"--{fault['loc'][0]} {fault['msg'].removeprefix('Value error, ')}") from None
    if weight and labels is not Labels.COMPLETE:
        raise InputError("--weight and --labels would both reweight the labels; keep one")
    declared = list({canonical(name): name.strip() for name in (classes or "").split(",") if name.strip()}.values())
    segments = list(dict.fromkeys(by or []))
    needed = [*segments, *named_columns(columns, ("id", "timestamp", "labelled_at", "score"))]
    rules = RowRules(source, columns, "audit", segments=segments, max_segments=1000, named=needed)
    with ExitStack() as stack:
        if html:
            from monitor.outputs import pages, saving

            out = stack.enter_context(saving.saving(html, pages.SIGNATURE))
        found = audit.report(rules, audit.Question(declared, positive, prevalences, labels.value, per, stakes))
        rows, labelled = found.overall.rows, found.overall.counted.sum()
        title = f"{file}: {rows:,.0f} rows, {labelled:,.0f} labelled, {found.rejected:,} rejected"
        if html:
            out.write(pages.report_page(found, title).encode())
    _print(found, title, format)


def project(
    recall: Annotated[float, _share_option("The share of positives that the model flags.")],
    specificity: Annotated[float, _share_option("The share of negatives that it leaves alone.")],
    prevalence: Prevalences = None,
    flag_rate: Annotated[float | None, _share_option("Instead, infer the prevalence from the share flagged.")] = None,
    miss_cost: MissCost = None,
    false_alarm_cost: FalseAlarmCost = None,
    review_capacity: Capacity = None,
    per: Per = 100_000,
    format: FormatOption = logs.Format.TEXT,
) -> None:
    """Restate a model's rates at one prevalence, or at several."""
    from monitor.stats.summary import Report, implied_prevalence, projection

    prevalences, stakes = _prevalences(prevalence), _stakes(miss_cost, false_alarm_cost, review_capacity)
    if bool(prevalences) == (flag_rate is not None):
        raise InputError("give either --prevalence or --flag-rate")
    origin = ""
    if flag_rate is not None:
        prevalences = [implied_prevalence(flag_rate, recall, specificity)]
        origin = f" (provisional, from the flag rate {flag_rate:g})"
    found = [projection(recall, specificity, share, per, stakes) for share in prevalences]
    at = f"prevalence {prevalences[0]:g}{origin}" if len(found) == 1 else "several prevalences"
    title = f"Recall {recall:g} and specificity {specificity:g} at {at}, for {per:,} outcomes"
    _print(Report(found[0], per, what_if=found if len(found) > 1 else ()), title, format)


def _print(found: "Report", title: str, format: logs.Format) -> None:
    from monitor.outputs.documents import report_document
    from monitor.outputs.terminal import report_text

    print(json.dumps(report_document(found), indent=2) if format is logs.Format.JSON else report_text(found, title))

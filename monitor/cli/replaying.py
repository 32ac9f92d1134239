"""The command that goes through history."""

import json
import logging
import re
import sys
import time
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated, Any

import typer

from monitor.cli import logs
from monitor.cli.figures import FormatOption
from monitor.cli.options import ConfigOption, Severity, moment
from monitor.errors import InputError, PriorwatchError
from monitor.spelling import DAY, HOUR, listed, parse_duration, printable, quoted

log = logging.getLogger(__name__)

#: Prometheus may hold this much in memory only, and at a restart drops whatever of it is older than a block's end.
_HEAD = 3 * HOUR


def _duration(text: str) -> float:
    try:
        seconds = parse_duration(text)
    except ValueError as error:
        raise typer.BadParameter(f"{quoted(text)} {error}") from None
    if not seconds:
        raise typer.BadParameter(f"{quoted(text)} is no time at all; lengthen it")
    return seconds


def replay(
    config: ConfigOption,
    model: Annotated[list[str] | None, typer.Option(metavar="NAME", help="Only this model. Repeatable.")] = None,
    min_severity: Annotated[Severity | None, typer.Option(help="Default: the config's, or warning.")] = None,
    format: FormatOption = logs.Format.TEXT,
    html: Annotated[Path | None, typer.Option(metavar="FILE", help="Also write a page with plots.")] = None,
    openmetrics: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Also write past metrics, for promtool to load.")
    ] = None,
    label: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME=VALUE", help="Label the metrics. Default: job=priorwatch, instance=LISTEN."),
    ] = None,
    last: Annotated[
        float | None,
        typer.Option(parser=_duration, metavar="DURATION", help="How far the metrics go back. Default: 30d."),
    ] = None,
    until: Annotated[
        float | None, typer.Option(parser=moment, metavar="TIME", help="Where the metrics end. Default: 3 hours ago.")
    ] = None,
    every: Annotated[
        float | None,
        typer.Option(parser=_duration, metavar="DURATION", help="How often the metrics change. Default: 1h."),
    ] = None,
    segments: Annotated[bool, typer.Option("--segments", help="Give each segment's metrics too.")] = False,
) -> None:
    """Show the alerts that a config would have raised over its sources' history."""
    from monitor import replay
    from monitor.config.load import load_config
    from monitor.outputs import openmetrics as metrics
    from monitor.outputs import pages
    from monitor.outputs.saving import saving
    from monitor.outputs.timeline import episodes_document, model_document, timeline_text
    from monitor.policy import build_policy

    logs.configure()
    if not openmetrics and (label or segments or last or until or every):
        raise InputError(
            "--label, --last, --until, --every and --segments shape the metrics file; add --openmetrics FILE"
        )
    if html and openmetrics and html.resolve() == openmetrics.resolve():
        raise InputError(f"--html and --openmetrics are both {html}; give each its own file")
    loaded = load_config(config)
    names = [each.name for each in loaded.models]
    if unknown := [name for name in model or () if name not in names]:
        raise InputError(f"--model {quoted(unknown[0])} is not in {config}; pick one of {listed(names)}")
    chosen = [each for each in loaded.models if each.name in (model or names)]
    configured = loaded.alertmanager.min_severity if loaded.alertmanager else "warning"
    policies = {each.name: build_policy(each) for each in chosen}
    target = {"job": "priorwatch", "instance": loaded.listen} | _labels(label or (), metrics.OWN_LABELS)
    span = replay.Span(last or 30 * DAY, time.time() - _HEAD if until is None else until, every or HOUR, segments)

    document: dict[str, list[Any]] = {"episodes": [], "models": []}
    sections, status = [], 0
    with ExitStack() as files:
        page = html and files.enter_context(saving(html, pages.SIGNATURE))
        series = openmetrics and files.enter_context(saving(openmetrics, metrics.SIGNATURE))
        backfill = metrics.Backfill(Path(files.enter_context(TemporaryDirectory(prefix="priorwatch-"))), target)
        for found in replay.replay(chosen, policies, min_severity.value if min_severity else configured):
            if isinstance(found, PriorwatchError):
                print(printable(f"priorwatch: {found}"), file=sys.stderr)
                status = found.exit_code
                continue
            if format is logs.Format.TEXT:
                print("\n" * bool(document["models"]) + timeline_text(found.timeline), flush=True)
            document["episodes"] += episodes_document(found.timeline)
            document["models"].append(model_document(found.timeline))
            if page:
                sections.append(pages.replay_section(found.timeline))
            if series and not status:
                backfill.add(*found.past(span), found.model.alerts.extra_labels)
        if format is logs.Format.JSON:
            print(json.dumps(document, indent=2))
        if status:
            # A file without one of the models would pass for whole.
            if page or series:
                log.error("no file was written; mend that model, or choose the others with --model")
            raise typer.Exit(status)
        if page:
            page.write(pages.replay_page(sections, f"Replay of {config.name}").encode())
        samples = backfill.write(series) if series else 0
    if series:
        log.info(
            "wrote %s samples; load them with: promtool tsdb create-blocks-from openmetrics %s %s DATA_FOLDER",
            f"{samples:,}",
            metrics.PROMTOOL_FLAG,
            openmetrics,
        )


def _labels(given: Sequence[str], taken: frozenset[str]) -> dict[str, str]:
    labels = {}
    for pair in given:
        name, _, value = pair.partition("=")
        if not re.fullmatch(r"(?!__)[a-zA-Z_][a-zA-Z0-9_]*", name) or not value or not value.isprintable():
            raise InputError(f"--label {quoted(pair)} is not a Prometheus label; write it as job=priorwatch")
        if name in taken:
            raise InputError(f"--label {name} is one that priorwatch sets itself; choose another name")
        labels[name] = value
    return labels

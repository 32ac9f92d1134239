"""The commands that run the daemon, or check what it would do."""

import json
import logging
import signal
import sys
import time
from datetime import UTC
from enum import StrEnum
from pathlib import Path
from queue import SimpleQueue
from tempfile import TemporaryDirectory
from typing import Annotated

import typer

from monitor.cli import logs
from monitor.cli.figures import FormatOption
from monitor.errors import InputError, PriorwatchError
from monitor.spelling import listed, parse_time, printable, quoted


class Severity(StrEnum):
    INFO = "info"
    WARNING = "warning"
    CRITICAL = "critical"


def _time(text: str) -> float:
    try:
        moment = parse_time(text)
    except ValueError as error:
        raise typer.BadParameter(f"{quoted(text)} {error}") from None
    return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()


def _address(text: str) -> str:
    from monitor.config.fields import split_address

    try:
        split_address(text)
    except ValueError as error:
        raise typer.BadParameter(f"{quoted(text)} {error}") from None
    return text


ConfigOption = Annotated[Path, typer.Option("--config", "-c", metavar="FILE", help="The YAML config.")]
Listen = Annotated[
    str | None, typer.Option(parser=_address, metavar="HOST:PORT", help="Default: 127.0.0.1:10763, or the config's.")
]
At = Annotated[
    float | None,
    typer.Option(parser=_time, metavar="TIME", help="Take this as now (ISO 8601, UTC by default), and push nothing."),
]


def _catch_signals() -> "SimpleQueue[int]":
    """Handlers only queue the signal, so that the work happens outside them."""
    signals: SimpleQueue[int] = SimpleQueue()
    for name in ("SIGTERM", "SIGINT", "SIGHUP"):
        if hasattr(signal, name):
            signal.signal(getattr(signal, name), lambda number, _: signals.put(number))
    return signals


def run(
    config: ConfigOption,
    once: Annotated[bool, typer.Option("--once", help="Pull all there is, print the metrics and exit.")] = False,
    at: At = None,
    listen: Listen = None,
    log_format: Annotated[logs.Format, typer.Option(help="How to write logs.")] = logs.Format.TEXT,
    log_level: Annotated[logs.Level, typer.Option(help="The least that is logged.")] = logs.Level.INFO,
) -> None:
    """Run the daemon. SIGHUP reloads the config, and SIGTERM stops it."""
    signals = None if once else _catch_signals()
    from monitor.config.load import load_config
    from monitor.cycle import Clock
    from monitor.daemon import Daemon

    logs.configure(log_format, log_level, timed=not once)
    try:
        with Daemon(lambda: load_config(config), Clock(at=at)) as daemon:
            if signals:
                daemon.start(listen)
                daemon.wait(signals)
                return
            faults = daemon.once()
            sys.stdout.buffer.write(daemon.board.metrics())
    except PriorwatchError as error:
        logging.getLogger(__name__).error("%s", error)
        faults = [error]
    raise typer.Exit(max((fault.exit_code for fault in faults), default=0))


def check(config: ConfigOption, at: At = None) -> None:
    """Validate a config, sample its sources, and say what was understood."""
    from monitor.check import check_model
    from monitor.config.load import load_config
    from monitor.cycle import Clock
    from monitor.daemon import Setup

    logs.configure()
    setup, status = Setup.of(load_config(config)), 0
    for model in setup.config.models:
        print(printable(model.name))
        try:
            for sentence in check_model(setup.config, model, setup.policies[model.name], Clock(at=at)):
                print(f"  {printable(sentence)}", flush=True)
        except PriorwatchError as error:
            print(printable(f"priorwatch: {model.name}: {error}"), file=sys.stderr)
            status = max(status, error.exit_code)
    if status:
        raise typer.Exit(status)
    print(f"{config} is valid.")


def replay(
    config: ConfigOption,
    model: Annotated[list[str] | None, typer.Option(metavar="NAME", help="Only this model. Repeatable.")] = None,
    min_severity: Annotated[Severity | None, typer.Option(help="Default: the config's, or warning.")] = None,
    format: FormatOption = logs.Format.TEXT,
) -> None:
    """Show the alerts that a config would have raised over its sources' history."""
    from monitor import replay
    from monitor.config.load import load_config
    from monitor.outputs.timeline import timeline_text, timelines_document
    from monitor.policy import build_policy
    from monitor.stats.episodes import Timeline

    logs.configure()
    loaded = load_config(config)
    names = [each.name for each in loaded.models]
    if unknown := [name for name in model or () if name not in names]:
        raise InputError(f"--model {quoted(unknown[0])} is not in {config}; pick one of {listed(names)}")
    chosen = [each for each in loaded.models if each.name in (model or names)]
    configured = loaded.alertmanager.min_severity if loaded.alertmanager else "warning"
    policies = {each.name: build_policy(each) for each in chosen}
    timelines: dict[str, Timeline] = {}
    status = 0
    for each, found in zip(
        chosen, replay.replay(chosen, policies, min_severity.value if min_severity else configured), strict=True
    ):
        if isinstance(found, PriorwatchError):
            print(printable(f"priorwatch: {found}"), file=sys.stderr)
            status = found.exit_code
            continue
        if format is logs.Format.TEXT:
            print("\n" * bool(timelines) + timeline_text(each.name, found), flush=True)
        timelines[each.name] = found
    if format is logs.Format.JSON:
        print(json.dumps(timelines_document(timelines), indent=2))
    raise typer.Exit(status)


def demo(listen: Listen = None) -> None:
    """Run the daemon on a simulated production line."""
    signals = _catch_signals()
    from monitor.config.load import load_config
    from monitor.cycle import Clock
    from monitor.daemon import Daemon
    from monitor.demo import Factory, introduction
    from monitor.outputs.status import status_text

    logs.configure(level=logs.Level.WARNING, timed=True)
    with TemporaryDirectory(prefix="priorwatch-demo-") as folder:
        factory = Factory(Path(folder), time.time())
        with Daemon(lambda: load_config(factory.config), Clock()) as daemon:
            url = daemon.start(listen)
            while not daemon.board.ready and signals.empty():
                time.sleep(0.05)
            print(f"priorwatch is watching a simulated factory at {url}\n\n{introduction()}\n")
            print(status_text(daemon.board.snapshots, least="warning"))
            print(f"\nOutcomes keep arriving. The metrics are at {url}/metrics. Ctrl-C stops the demo.", flush=True)
            daemon.wait(signals, lambda: factory.produce(time.time()))

"""The commands that run the daemon, or check what it would do."""

import logging
import signal
import sys
import time
from pathlib import Path
from queue import SimpleQueue
from tempfile import TemporaryDirectory
from typing import Annotated

import typer

from monitor.cli import logs
from monitor.cli.options import ConfigOption, moment
from monitor.errors import PriorwatchError
from monitor.spelling import printable, quoted


def _address(text: str) -> str:
    from monitor.config.fields import split_address

    try:
        split_address(text)
    except ValueError as error:
        raise typer.BadParameter(f"{quoted(text)} {error}") from None
    return text


Listen = Annotated[
    str | None, typer.Option(parser=_address, metavar="HOST:PORT", help="Default: 127.0.0.1:10763, or the config's.")
]
At = Annotated[
    float | None,
    typer.Option(parser=moment, metavar="TIME", help="Take this as now (ISO 8601, UTC by default), and push nothing."),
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


def demo(listen: Listen = None) -> None:
    """Run the daemon on a simulated production line."""
    signals = _catch_signals()
    from monitor.config.load import load_config
    from monitor.cycle import Clock
    from monitor.daemon import Daemon
    from monitor.demo import Factory, introduction
    from monitor.outputs.status import status_document
    from monitor.outputs.verdicts import status_text

    logs.configure(level=logs.Level.WARNING, timed=True)
    with TemporaryDirectory(prefix="priorwatch-demo-") as folder:
        factory = Factory(Path(folder), time.time())
        with Daemon(lambda: load_config(factory.config), Clock()) as daemon:
            url = daemon.start(listen)
            while not daemon.board.ready and signals.empty():
                time.sleep(0.05)
            print(f"priorwatch is watching a simulated factory at {url}\n\n{introduction()}\n")
            print(status_text([status_document(snapshot) for snapshot in daemon.board.snapshots], "warning"))
            print(f"\nOutcomes keep arriving. Open {url} for the plots. Ctrl-C stops the demo.", flush=True)
            daemon.wait(signals, lambda: factory.produce(time.time()))

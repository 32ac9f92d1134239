"""The command that asks a running daemon."""

import json
import sys
from pathlib import Path
from typing import Annotated

import typer

from monitor.cli import logs
from monitor.cli.figures import FormatOption
from monitor.cli.options import Severity


def status(
    url: Annotated[
        str | None, typer.Argument(metavar="URL", help="Default: the config's listen, or 127.0.0.1:10763.")
    ] = None,
    config: Annotated[
        Path | None, typer.Option("--config", "-c", metavar="FILE", help="The daemon's config, for TLS and the login.")
    ] = None,
    min_severity: Annotated[Severity, typer.Option(help="The least alert that the text shows.")] = Severity.WARNING,
    format: FormatOption = logs.Format.TEXT,
) -> None:
    """Show the running daemon's verdicts."""
    from monitor.config.load import load_config
    from monitor.outputs.client import Target, fetch_status
    from monitor.outputs.verdicts import status_text

    document = fetch_status(Target.of(url, load_config(config) if config else None))
    if not document["ready"]:
        print("The first cycle is still running, so models may be missing or out of date.", file=sys.stderr)
    if format is logs.Format.JSON:
        print(json.dumps(document, indent=2))
    elif document["models"]:
        print(status_text(document["models"], min_severity.value))

"""The command that copies the state."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from monitor.errors import PriorwatchError
from monitor.spelling import printable


def backup(
    config: Annotated[Path, typer.Option("--config", "-c", metavar="FILE", help="The YAML config.")],
    folder: Annotated[Path, typer.Argument(metavar="FOLDER", help="A new folder. To restore, use it as state_dir.")],
) -> None:
    """Copy the state into a folder, whether or not the daemon is running."""
    from monitor.config.load import load_config
    from monitor.counting.backup import back_up

    status = 0
    for result in back_up(load_config(config).state_dir, folder):
        if isinstance(result, PriorwatchError):
            print(printable(f"priorwatch: {result}"), file=sys.stderr)
            status = result.exit_code
        else:
            print(printable(f"{result}: {result.stat().st_size / 1e6:,.1f} MB, checked"), flush=True)
    raise typer.Exit(status)

"""The commands. Each imports what it needs when it runs, so that `--help` and `project` start quickly."""

import gc
import os
import sys
from typing import Annotated

import typer

from monitor import __version__
from monitor.cli import backup, figures, replaying, starting, status, watching
from monitor.errors import PriorwatchError
from monitor.spelling import printable

app = typer.Typer(add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False, rich_markup_mode=None)
for command in (
    watching.demo,
    starting.init,
    watching.run,
    watching.check,
    status.status,
    replaying.replay,
    figures.report,
    figures.project,
    backup.backup,
):
    app.command()(command)


def _version(wanted: bool) -> None:
    if wanted:
        print(f"priorwatch {__version__}")
        raise typer.Exit


@app.callback(context_settings={"help_option_names": ["-h", "--help"]})
def _root(
    version: Annotated[
        bool, typer.Option("--version", callback=_version, is_eager=True, help="Print the version.")
    ] = False,
) -> None:
    """Watch a classifier of rare events: did the prior move, or did the model get worse?"""


def main() -> None:
    # The matrices are small, and idle BLAS threads spin on the cores that DuckDB needs.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Imports make many objects and no garbage; at the usual threshold, collecting them takes a fifth of the start.
    gc.set_threshold(100_000)
    # A class name that the terminal's encoding lacks is no reason to fail.
    sys.stdout.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    try:
        app(prog_name="priorwatch")
    except PriorwatchError as error:
        print(f"priorwatch: {printable(str(error))}", file=sys.stderr)
        sys.exit(error.exit_code)

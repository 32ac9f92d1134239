"""The command that writes a first config."""

import os
import sys
from pathlib import Path
from typing import Annotated

import typer

from monitor.cli import logs
from monitor.errors import InputError, explain

Column = Annotated[str | None, typer.Option(metavar="COLUMN", help="Default: the column with a usual name for it.")]


def init(
    file: Annotated[str, typer.Argument(help="CSV, JSON Lines, Parquet or Excel; or a folder or a quoted glob.")],
    output: Annotated[
        Path | None, typer.Option("--output", "-o", metavar="FILE", help="Write a new file. Default: standard output.")
    ] = None,
    positive: Annotated[str | None, typer.Option(metavar="CLASS", help="The class that gets flagged.")] = None,
    predicted: Column = None,
    actual: Column = None,
    timestamp: Column = None,
    id: Column = None,
    timezone: Annotated[str | None, typer.Option(help="The zone of times with no offset. Default: UTC.")] = None,
    timestamp_format: Annotated[str | None, typer.Option(help="How times are written, such as %d/%m/%Y.")] = None,
    encoding: Annotated[str | None, typer.Option(help="The file's text encoding. Default: utf-8.")] = None,
    sheet: Annotated[str | None, typer.Option(help="The sheet of a workbook. Default: the one with outcomes.")] = None,
) -> None:
    """Write a commented config for a file of outcomes."""
    from pydantic import ValidationError

    from monitor.config.sources import FilesSource
    from monitor.starter import starter_config

    logs.configure()
    settings = {"timezone": timezone, "timestamp_format": timestamp_format, "encoding": encoding, "sheet": sheet}
    try:
        source = FilesSource.model_validate({"path": file, **settings})
    except ValidationError as error:
        fault = error.errors()[0]
        raise InputError(f"--{fault['loc'][0]} {fault['msg'].removeprefix('Value error, ')}") from None
    # A config's paths are relative to it, and on standard output nobody knows where it will be saved.
    path = str(source.path)
    if isinstance(source.path, Path):
        path = os.path.relpath(path, output.parent.resolve()) if output else str(source.path.absolute())
    named = {"predicted": predicted, "actual": actual, "timestamp": timestamp, "id": id}
    config = starter_config(source, {field: name for field, name in named.items() if name}, positive, path).encode()
    if output is None:
        sys.stdout.buffer.write(config)
        return
    try:
        with output.open("xb") as target:
            target.write(config)
    except OSError as error:
        raise InputError(f"{output}: {explain(error)}; give --output another name") from None
    print(f"Wrote {output}. Read its comments, then run: priorwatch check --config {output}", file=sys.stderr)

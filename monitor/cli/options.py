"""Options that several commands share."""

from datetime import UTC
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from monitor.spelling import parse_time, quoted


class Severity(StrEnum):
    INFO = "info"
    WARNING = "warning"
    CRITICAL = "critical"


def moment(text: str) -> float:
    try:
        parsed = parse_time(text)
    except ValueError as error:
        raise typer.BadParameter(f"{quoted(text)} {error}") from None
    return parsed.replace(tzinfo=parsed.tzinfo or UTC).timestamp()


ConfigOption = Annotated[Path, typer.Option("--config", "-c", metavar="FILE", help="The YAML config.")]

"""Files that a command writes for the user."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from secrets import token_hex
from typing import BinaryIO

from monitor.errors import InputError, PriorwatchError, explain


@contextmanager
def saving(path: Path, signature: bytes) -> Iterator[BinaryIO]:
    """A file that takes its name only once it is whole. Enter before the work, so that a bad name wastes none.

    It replaces only a file that is empty or begins with `signature`, which no config or data file does.
    """
    try:
        target = path.resolve()
        if target.exists() and not _is_ours(target, signature):
            raise InputError(f"{path}: exists, and is no earlier output of this kind; choose another name or remove it")
        partial = target.with_name(f".priorwatch-{token_hex(4)}.partial")
        file = partial.open("xb")
    except (OSError, RuntimeError) as error:
        raise InputError(f"{path}: {explain(error)}; name a file in a folder that you can write to") from None
    try:
        with file:
            yield file
        partial.replace(target)
    except BrokenPipeError:
        raise
    except OSError as error:
        raise PriorwatchError(f"{path}: {explain(error)}, so it was not written; check the disk's space") from None
    finally:
        partial.unlink(missing_ok=True)


def _is_ours(path: Path, signature: bytes) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return file.read(len(signature)) in (signature, b"")

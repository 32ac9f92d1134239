"""The columns of a file whose names are not known yet."""

from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

from monitor.config.sources import FilesSource
from monitor.errors import InputError, PriorwatchError
from monitor.sources.files.content import open_content
from monitor.sources.files.pull import UNREADABLE, fault_of
from monitor.sources.files.stores import open_store


def find_columns(config: FilesSource, markers: Sequence[str]) -> Sequence[str]:
    """The header of the first file that has rows and a column with one of these names."""
    faults: list[PriorwatchError] = []
    with TemporaryDirectory(prefix="priorwatch-") as folder:
        try:
            store = open_store(config, Path(folder))
            names = sorted(store.list({}))
        except PriorwatchError as error:
            raise InputError(str(error)) from None
        for name in names[:10]:
            for marker in markers:
                try:
                    with (
                        store.fetch(name) as file,
                        open_content(name, file, config, [marker], True, Path(folder)) as content,
                    ):
                        if content.head:
                            return content.columns
                except UNREADABLE as error:
                    faults.append(fault_of(name, error))
                else:
                    faults.insert(0, InputError(f"{name}: has no rows; check the file"))
    raise InputError(str(faults[0]) if faults else f"{config.path}: matches no file; check the path")

"""How far each file has been read."""

from collections import defaultdict
from collections.abc import Container
from dataclasses import dataclass, replace
from typing import Any

from monitor.batch import Cursors


@dataclass(frozen=True)
class Position:
    """A prefix of a file's content, named by digest so that it is recognised under any file name."""

    #: Digest of the content up to the first row; only files that share it are compared.
    head: str = ""
    #: Bytes of text, or rows of Parquet.
    length: int = 0
    digest: str = ""
    lines: int = 0
    #: All its rows are one and the same, so another file may begin with them by chance.
    monotonous: bool = False


@dataclass(frozen=True)
class Cursor:
    position: Position
    edition: int
    previous: int | None = None
    rotated: bool = False
    #: Set once the file has been read to its end; a file with the same stamp is not opened.
    stamp: str | None = None
    inode: int = 0
    #: The file was renamed out of the configured path, and is followed for its last rows.
    followed: bool = False
    #: Set by the ledger when a change of config lets in rows that were refused.
    reread: bool = False
    #: Since when the file has been missing. The ledger drops the cursor once the file's rows are purged too.
    gone: int | None = None

    def to_json(self) -> dict[str, Any]:
        return vars(self) | {"position": dict(vars(self.position))}


class CursorIndex:
    """The committed cursors, by path and by head."""

    def __init__(self, stored: Cursors) -> None:
        self.by_path: dict[str, Cursor] = {}
        self._paths_by_head: dict[str, set[str]] = defaultdict(set)
        for path, values in stored.items():
            # The model may have had another kind of source before.
            if "position" in values:
                self.put(path, Cursor(**{**values, "position": Position(**values["position"])}))

    def rewind(self, present: Container[str]) -> None:
        """Start again in the files that are to be read again. A missing one keeps its position, to know its copies."""
        for path, cursor in self.by_path.items():
            if cursor.reread and path in present:
                self.put(path, replace(cursor, position=Position(), stamp=None))

    def put(self, path: str, cursor: Cursor) -> None:
        if old := self.by_path.get(path):
            self._paths_by_head[old.position.head].discard(path)
        self.by_path[path] = cursor
        self._paths_by_head[cursor.position.head].add(path)

    def sharing(self, head: str, path: str) -> dict[str, Cursor]:
        """The other files that the content at `path` may repeat. One that is read again skips no earlier reading."""
        others = ((other, self.by_path[other]) for other in sorted(self._paths_by_head[head] - {path}))
        return {other: cursor for other, cursor in others if not (cursor.reread and path in self.by_path)}

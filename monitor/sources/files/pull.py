"""Tell what is new in files that grow, rotate, are copied or are rewritten, and read just that."""

import logging
import time
import zlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass, replace
from itertools import count as count_from
from pathlib import Path
from tempfile import TemporaryDirectory

import duckdb

from monitor.batch import Batch, Cursors, Part, Raw, Reading
from monitor.config.sources import FilesSource
from monitor.errors import InputError, PriorwatchError, explain
from monitor.sources.files.ahead import ahead
from monitor.sources.files.content import Content, open_content
from monitor.sources.files.cursor import Cursor, CursorIndex, Position
from monitor.sources.files.formats import ROW_GROUP, Parquet, Piece
from monitor.sources.files.stores import StoreFault, open_store
from monitor.spelling import MINUTE

log = logging.getLogger(__name__)

_BATCH_ROWS, _BATCH_PIECES, _BATCH_BYTES = 8 * ROW_GROUP, 500, 256 << 20
#: How many pieces of a large file are prepared in advance: about a batch.
_AHEAD = 7
#: What a file looks like that is damaged, or not yet written to its end.
_CUT_SHORT = (EOFError, zlib.error, UnicodeError, duckdb.Error)
UNREADABLE = (InputError, OSError, *_CUT_SHORT)


@dataclass(frozen=True)
class _Step:
    """A move of one file's cursor, and the rows that it passes, if any."""

    path: str
    cursor: Cursor
    piece: Piece | None = None


@dataclass(frozen=True)
class _FileBatch:
    steps: Sequence[_Step]

    @property
    def parts(self) -> list[Part]:
        return [
            Part(step.path, step.cursor.edition, step.cursor.previous, step.cursor.rotated, step.piece.place)
            for step in self.steps
            if step.piece
        ]

    @property
    def size(self) -> int:
        return sum(step.piece.size for step in self.steps if step.piece)

    @property
    def bytes(self) -> int:
        return sum(step.piece.bytes for step in self.steps if step.piece)

    @property
    def cursors(self) -> Cursors:
        return {step.path: step.cursor.to_json() for step in self.steps}

    def load(self, db: duckdb.DuckDBPyConnection, wanted: Sequence[str]) -> Raw:
        pieces = [step.piece for step in self.steps if step.piece]
        return pieces[0].format.load(db, pieces, wanted)


class _Pending:
    """The steps of the next batch, with running totals, since a batch may hold hundreds of small files."""

    def __init__(self) -> None:
        self.steps: list[_Step] = []
        self.heads: set[str] = set()
        self._pieces: list[Piece] = []
        self._rows = self._bytes = 0

    def fits(self, piece: Piece) -> bool:
        if not self._pieces:
            return True
        alike = piece.format == self._pieces[0].format and piece.whole and self._pieces[0].whole
        room = len(self._pieces) < _BATCH_PIECES and self._rows < _BATCH_ROWS and self._bytes < _BATCH_BYTES
        return alike and room

    def add(self, step: _Step) -> None:
        self.steps.append(step)
        self.heads.add(step.cursor.position.head)
        if step.piece:
            self._pieces.append(step.piece)
            self._rows += step.piece.size
            self._bytes += step.piece.bytes


@dataclass(frozen=True)
class Files:
    config: FilesSource
    reading: Reading

    def pull(self, cursors: Cursors, count: Callable[[Batch], None]) -> None:
        with TemporaryDirectory(dir=self.reading.scratch, ignore_cleanup_errors=True) as spool:
            _Pull(self, CursorIndex(cursors), count, Path(spool)).run()


class _Pull:
    def __init__(self, source: Files, known: CursorIndex, count: Callable[[Batch], None], spool: Path) -> None:
        self._source, self._known, self._count, self._spool = source, known, count, spool
        self._store = open_store(source.config, spool)
        self._files = self._store.list(known.by_path)
        known.rewind(self._files)
        self._pending = _Pending()
        self._faults: dict[str, PriorwatchError] = {}
        self._editions = count_from(max([time.time_ns(), *(c.edition + 1 for c in known.by_path.values())]))

    def run(self) -> None:
        changed = sorted(filter(self._has_changed, self._files), key=self._arrival)
        if self._store.live:
            self._follow_renames(changed)
        for path in changed:
            for step in self._steps_or_fault(path):
                self._queue(step)
        self._flush()
        self._note_absences()
        if self._faults:
            first, *others = self._faults.values()
            raise type(first)(f"{first}{f' ({len(others)} more files failed)' if others else ''}")

    def _note_absences(self) -> None:
        now = int((self._source.reading.clock or time.time)())
        self._commit(
            [
                _Step(path, replace(cursor, gone=None if path in self._files else now))
                for path, cursor in self._known.by_path.items()
                if (cursor.gone is None) != (path in self._files)
            ]
        )

    def _has_changed(self, path: str) -> bool:
        own = self._known.by_path.get(path)
        return own is None or own.stamp != self._files[path].stamp

    def _arrival(self, path: str) -> tuple[float, float, str]:
        """Files are read oldest first. On a second reading, an original still goes before its copy."""
        own = self._known.by_path.get(path)
        return own.edition if own and own.reread else float("inf"), self._files[path].modified, path

    def _settled(self, path: str) -> bool:
        clock = self._source.reading.clock
        return clock is None or not self._store.live or abs(clock() - self._files[path].modified) >= MINUTE

    @contextmanager
    def _open(self, path: str) -> Iterator[Content]:
        config, required = self._source.config, self._source.reading.required
        settled = path not in self._files or self._settled(path)
        with (
            self._store.fetch(path) as file,
            open_content(path, file, config, required, settled, self._spool) as content,
        ):
            yield content

    def _holds(self, path: str, position: Position) -> bool:
        """Whether the file at `path` begins with the content that `position` names."""
        with suppress(*UNREADABLE), self._open(path) as content:
            return content.continues([position]) is not None
        return False

    def _follow_renames(self, changed: Sequence[str]) -> None:
        """Move each cursor to where its content now is, before anything is taken for a rewrite."""
        moves: dict[str, str] = {}
        for path in changed if self._known.by_path else ():
            with suppress(*UNREADABLE), self._open(path) as content:
                others = self._known.sharing(content.head, path) if content.head else {}
                own = self._known.by_path.get(path)
                if not others or (own and content.continues([own.position])):
                    continue
                for old, cursor in others.items():
                    here = old not in moves.values() and content.continues([cursor.position])
                    if here and (old not in self._files or not self._holds(old, cursor.position)):
                        moves[path] = old
                        break
        cursors = self._known.by_path
        left = [_Step(old, Cursor(Position(), cursors[old].edition, rotated=True)) for old in moves.values()]
        self._commit(left + [_Step(new, replace(cursors[old], stamp=None, gone=None)) for new, old in moves.items()])

    def _steps_or_fault(self, path: str) -> Iterator[_Step]:
        try:
            with self._open(path) as content:
                yield from self._steps(path, content)
        except FileNotFoundError:
            pass
        except StoreFault as fault:
            self._faults.setdefault(path, fault)
        except UNREADABLE as error:
            if self._files[path].stray or (isinstance(error, _CUT_SHORT) and not self._settled(path)):
                log.info("%s: not complete yet, so it waits for a later pull", path)
            else:
                self._faults.setdefault(path, fault_of(path, error))

    def _steps(self, path: str, content: Content) -> Iterator[_Step]:
        own, entry = self._known.by_path.get(path), self._files[path]
        if not content.head:
            # Without a stamp, an object that holds only a header would be downloaded in every pull.
            if not self._store.live:
                yield _Step(path, replace(own or Cursor(Position(), 0), stamp=entry.stamp))
            return
        if content.head in self._pending.heads:
            yield _Step(path, _FLUSH)
        grown = own is not None and content.continues([own.position]) is not None
        if entry.stray and not grown:
            return
        original, start = self._already_read(path, content, own.position if own and grown else Position())
        if original:
            # Its first rows were counted as the original's, and a rewrite of either must replace them.
            cursor = replace(original, reread=False)
        elif own and grown:
            cursor = own
        else:
            rotated = bool(own and own.rotated and not own.position.head and not own.reread)
            cursor = Cursor(Position(), next(self._editions), own.edition if own else None, rotated)
        cursor = replace(cursor, position=start, stamp=None, inode=entry.inode, followed=entry.stray, gone=None)
        with closing(ahead(content.pieces(start), _AHEAD)) as pieces:
            for piece in pieces:
                cursor = replace(cursor, position=piece.end)
                yield _Step(path, cursor, piece)
        if not content.finished:
            log.info("%s: its last line has no end, and is read once the file is a minute old", path)
        stamp = entry.stamp if content.finished and content.proven and entry.lasting else None
        if cursor.position.length and (cursor := replace(cursor, stamp=stamp)) != own:
            yield _Step(path, cursor)

    def _already_read(self, path: str, content: Content, own: Position) -> tuple[Cursor | None, Position]:
        """How much of the content has been counted, and the cursor of the other file that it was counted from."""
        sharing = self._known.sharing(content.head, path)
        others = {other: cursor for other, cursor in sharing.items() if cursor.position.length > own.length}
        shared = content.continues(cursor.position for cursor in others.values() if not cursor.position.monotonous)
        start = shared or own
        if longer := {other: c for other, c in others.items() if c.position.length > start.length}:
            end = self._end(content, start)
            for other, cursor in longer.items():
                # An early copy of a file that has since grown holds nothing new either.
                if end == cursor.position or (end != start and not end.monotonous and self._holds(other, end)):
                    return cursor, end
        return next((cursor for cursor in others.values() if cursor.position == shared), None), start

    @staticmethod
    def _end(content: Content, start: Position) -> Position:
        for piece in content.pieces(start):
            start = piece.end
            _discard(piece)
        return start

    def _queue(self, step: _Step) -> None:
        if step.cursor is _FLUSH or (step.piece and not self._pending.fits(step.piece)):
            self._flush()
        if step.cursor is not _FLUSH:
            self._pending.add(step)

    def _flush(self) -> None:
        steps, self._pending = self._pending.steps, _Pending()
        self._commit(steps)
        for step in steps:
            if step.piece:
                _discard(step.piece)
        self._store.release()

    def _commit(self, steps: Sequence[_Step]) -> None:
        """Count the steps together. If that fails, find the file at fault and count the others."""
        steps = [step for step in steps if not isinstance(self._faults.get(step.path), _NotCounted)]
        if not steps:
            return
        try:
            self._count(_FileBatch(steps))
        except InputError as error:
            paths = list(dict.fromkeys(step.path for step in steps))
            if len(paths) == 1:
                self._faults[paths[0]] = _NotCounted(f"{paths[0]}: {error}")
                return
            for path in paths:
                self._commit([step for step in steps if step.path == path])
            return
        for step in steps:
            self._known.put(step.path, step.cursor)


class _NotCounted(InputError):
    """A piece of the file was refused, so its cursor must not pass any later piece."""


_FLUSH = Cursor(Position(), 0)


def _discard(piece: Piece) -> None:
    """Text is read from a temporary copy."""
    if not isinstance(piece.format, Parquet):
        piece.file.unlink()


def fault_of(path: str, error: Exception) -> PriorwatchError:
    if isinstance(error, InputError):
        return error
    if isinstance(error, UnicodeError):
        return InputError(f"{path}: not text in the configured encoding; correct the setting encoding")
    if isinstance(error, OSError) and error.errno:
        return PriorwatchError(f"{path}: {explain(error)}; check its permissions, and the space for temporary files")
    return InputError(f"{path}: damaged or cut short ({explain(error)}); write it again or remove it")

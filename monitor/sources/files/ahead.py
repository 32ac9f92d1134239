"""Preparing the next pieces of a file while the last ones are counted."""

from collections.abc import Generator, Iterator
from queue import SimpleQueue
from threading import Event, Semaphore, Thread
from typing import TypeVar

T = TypeVar("T")


def ahead(items: Iterator[T], most: int) -> Generator[T, None, None]:
    """The items, made by another thread at most so many in advance. Closing waits until that thread has let go."""
    # Most files have only one piece, and are not worth a thread.
    for index, first in enumerate(items):
        yield first
        if index:
            break
    else:
        return
    made: SimpleQueue[list[T] | BaseException] = SimpleQueue()
    room, closed = Semaphore(most), Event()

    def make() -> None:
        try:
            for item in items:
                made.put([item])
                room.acquire()
                if closed.is_set():
                    return
            made.put([])
        except BaseException as error:
            made.put(error)

    # A read may hang, so the process must not wait for this thread as it would for a pool's.
    thread = Thread(target=make, name="ahead", daemon=True)
    thread.start()
    try:
        while found := made.get():
            if isinstance(found, BaseException):
                raise found
            room.release()
            yield from found
    finally:
        closed.set()
        room.release()
        thread.join()

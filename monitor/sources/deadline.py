"""One wrapper owns the timeout, so that no kind of source can forget it."""

import threading
import time
from collections.abc import Callable
from concurrent.futures import Future, wait

from monitor.batch import Batch, Cursors, Source
from monitor.errors import PriorwatchError
from monitor.spelling import format_duration


class Stopped(Exception):
    """The pull was called off."""


def pull_within(
    source: Source,
    cursors: Cursors,
    count: Callable[[Batch], None],
    timeout: float,
    stop: threading.Event | None = None,
) -> None:
    """Pull, and give up if the source brings nothing for `timeout` seconds. A long load may go on."""
    stop = stop or threading.Event()
    counting = threading.Lock()
    abandoned = threading.Event()
    outcome: Future[None] = Future()
    progress = time.monotonic()

    def count_unless_abandoned(batch: Batch) -> None:
        nonlocal progress
        with counting:
            if abandoned.is_set() or stop.is_set():
                raise Stopped
            try:
                count(batch)
            finally:
                progress = time.monotonic()

    def pull() -> None:
        try:
            source.pull(cursors, count_unless_abandoned)
        except BaseException as error:
            outcome.set_exception(error)
        else:
            outcome.set_result(None)

    # A read that hangs cannot be cancelled, so it gets a thread that the process need not wait for.
    threading.Thread(target=pull, name="pull", daemon=True).start()
    try:
        while not wait([outcome], timeout=min(timeout, 0.1)).done:
            with counting:
                if stop.is_set():
                    raise Stopped
                if time.monotonic() - progress > timeout:
                    abandoned.set()
                    raise PriorwatchError(
                        f"no answer for {format_duration(timeout)}; check the source, or raise its timeout"
                    )
    finally:
        with counting:
            abandoned.set()
    outcome.result()

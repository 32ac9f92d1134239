import threading

import pytest

from monitor.errors import PriorwatchError
from monitor.sources.deadline import Stopped, pull_within


class Hanging:
    def __init__(self):
        self.release, self.done = threading.Event(), threading.Event()

    def pull(self, cursors, count):
        try:
            count("first")
            self.release.wait()
            count("too late")
        finally:
            self.done.set()


def test_a_pull_that_hangs_times_out_and_can_count_nothing_afterwards():
    source, counted = Hanging(), []
    with pytest.raises(PriorwatchError, match=r"no answer for 0\.2s"):
        pull_within(source, {}, counted.append, 0.2)
    source.release.set()
    assert source.done.wait(10)
    assert counted == ["first"]


def test_shutdown_does_not_wait_for_a_pull_that_hangs():
    source, stop = Hanging(), threading.Event()
    with pytest.raises(Stopped):
        pull_within(source, {}, lambda _: stop.set(), 3600, stop)
    source.release.set()

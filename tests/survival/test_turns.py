"""Which turn each piece of work takes, and the order in which a fleet stops."""

import json
from contextlib import closing, contextmanager

import pytest

from monitor import cycle
from monitor.config.load import load_config
from monitor.counting.state import StateFolder
from monitor.counting.turns import SMALL, Queue
from monitor.cycle import Clock, Cycle
from monitor.daemon import Daemon
from monitor.policy import build_policy
from tests.support.site import HEADER, NOW, model, rows


@pytest.fixture
def turns_during(monkeypatch):
    """Given a function and its owner, returns a list that gains the queues in which each call holds a place."""
    held, place = [], Queue.place

    @contextmanager
    def noted(queue, stop):
        with place(queue, stop):
            held.append(queue)
            try:
                yield
            finally:
                held.remove(queue)

    def watch(owner, name):
        calls, function = [], getattr(owner, name)
        monkeypatch.setattr(owner, name, lambda *given: calls.append(list(held)) or function(*given))
        return calls

    monkeypatch.setattr(Queue, "place", noted)
    return watch


def test_resuming_takes_a_small_turn_so_that_a_fleet_does_not_open_all_at_once(site, turns_during):
    site.write("a.csv", HEADER + rows([1]))
    site.pull()
    site.restart()
    opening, judging = turns_during(StateFolder, "open"), turns_during(cycle, "judge")
    config = load_config(site.config)
    [settings] = config.models
    with (
        StateFolder(config.state_dir) as state,
        closing(Cycle(settings, build_policy(settings), state, Clock(lambda: NOW))) as resumed,
    ):
        assert resumed.resume().time == NOW
    assert (opening, judging) == ([[SMALL]], [[SMALL]])


def test_tidying_takes_a_small_turn_so_that_it_waits_for_no_large_load(site, turns_during):
    tidying = turns_during(cycle, "tidy")
    site.write("a.csv", HEADER + rows([1]))
    site.pull()
    assert tidying == [[SMALL]]


@pytest.mark.parametrize("by", ["reload", "exit"])
def test_every_cycle_is_stopped_before_any_is_closed(site, monkeypatch, by):
    site.configure({"models": [model(name=name) for name in "abc"]})
    stopped, at_close, stop, close = set(), [], Cycle.stop, Cycle.close
    monkeypatch.setattr(Cycle, "stop", lambda self: stopped.add(self.model.name) or stop(self))
    monkeypatch.setattr(Cycle, "close", lambda self: at_close.append(set(stopped)) or close(self))
    with Daemon(lambda: load_config(site.config), Clock(lambda: NOW)) as daemon:
        if by == "reload":
            daemon.start("127.0.0.1:0")
            site.config.write_text(json.dumps({"models": [model(name="d")]}))
            assert daemon.reload() is None
    assert at_close[:3] == [set("abc")] * 3

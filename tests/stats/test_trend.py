import numpy as np
import pytest

from monitor.spelling import DAY, HOUR, format_time
from monitor.stats.trend import model_trend, periods
from tests.support.site import COUNTED, NOW, ago, line


def trend(site, text, segment=0, **settings):
    site.configure(columns={"count": "n"}, **settings)
    site.write("a.csv", text)
    site.pull()
    return model_trend(site.snapshot.figures, segment, -np.inf)


def days_ago(found, chosen):
    return [((NOW - a) / DAY, (NOW - b) / DAY) for a, b in periods(chosen, found.edges[:-1], found.edges[1:])]


def unlabelled(start, end, rows, predicted="good", extra=""):
    hours = range(NOW - start * DAY, NOW - end * DAY, HOUR)
    return "".join(f"{format_time(time)},{predicted},,{rows}{extra}\n" for time in hours)


def test_each_step_has_its_own_rates_and_a_silence_has_none(site):
    found = trend(site, COUNTED + line(20, 10) + line(8, 0, prevalence=0.006, recall=0.5))
    assert days_ago(found, np.isnan(found.accuracy)) == [(10, 8)]
    assert not found.withheld.any()
    assert found.prevalence[[0, -1], 1, 0] == pytest.approx([0.003, 0.006])
    assert found.recall[[0, -1], 1, 0] == pytest.approx([0.92, 0.5])
    assert found.majority_baseline[[0, -1]] == pytest.approx([0.997, 0.994])
    live, lower, upper = found.recall[0, 1]
    assert 0.9 < lower < live < upper < 0.94


def test_a_rarer_class_gets_longer_steps(site):
    assert trend(site, COUNTED + line(28, 0)).step == 6 * HOUR
    assert trend(site, COUNTED + line(28, 0, per_hour=1000)).step == 2 * DAY


def test_a_past_spell_of_uneven_labels_is_withheld_and_the_windows_after_it_are_not(site):
    found = trend(site, COUNTED + line(28, 0) + unlabelled(20, 18, 900_000), labels={"maturity": "0s"})
    hidden = days_ago(found, found.withheld)
    assert [start >= 20 and 7 <= end <= 18 for start, end in hidden] == [True]
    assert np.array_equal(np.isnan(found.recall).all((1, 2)), found.withheld)
    assert np.array_equal(np.isnan(found.accuracy), found.withheld)


def test_a_bias_that_no_single_step_shows_is_withheld_as_the_windows_withhold_it(site):
    text = COUNTED + line(28, 0, prevalence=0.1, recall=1, specificity=1, per_hour=10) + unlabelled(28, 0, 3)
    found = trend(site, text, labels={"maturity": "0s"})
    assert site.snapshot.figures.longest(0).estimates.withheld[0]
    assert np.isnan(found.prevalence).all()


def test_an_even_segment_is_withheld_with_its_model(site):
    text = line(9, 0, extra=",a") + line(9, 0, extra=",b") + unlabelled(9, 0, 900_000, extra=",b")
    found = trend(site, COUNTED[:-1] + ",line\n" + text, 1, segments="line", labels={"maturity": "0s"})
    assert site.snapshot.figures.segments[1] == "line=a"
    assert np.isnan(found.prevalence).all()


def test_sampled_labels_are_weighted_up(site):
    text = COUNTED + line(9, 0) + unlabelled(9, 0, 9 * (95_712 + 24))
    found = trend(site, text, labels={"mode": "sampled", "maturity": "0s"})
    assert found.recall[:, 1, 0] == pytest.approx(276 / (276 + 240))


def test_it_runs_from_since_to_the_mature_rows(site):
    found = trend(site, COUNTED + line(20, 0), since=ago(days=12), labels={"maturity": "5d"})
    assert (found.edges[0], found.edges[-1]) == (NOW - 12 * DAY, NOW - 5 * DAY)

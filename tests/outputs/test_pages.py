"""The pages in a real browser, served by a real daemon or saved by a command."""

import csv
import io
import re
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from dataclasses import replace
from itertools import pairwise

import numpy as np
import pytest
from starlette.applications import Starlette
from starlette.routing import Mount

from monitor import audit
from monitor.config.load import load_config
from monitor.config.sources import Columns, FilesSource
from monitor.counting.rules import RowRules
from monitor.cycle import Clock
from monitor.daemon import Daemon
from monitor.outputs import pages
from monitor.outputs.board import Board
from monitor.outputs.pages.axes import share_axis, time_axis
from monitor.outputs.web import Listener, application
from monitor.spelling import DAY, HOUR, printable
from monitor.stats.stakes import Stakes
from tests.support.browser import chromium, visit
from tests.support.programs import eventually, get, priorwatch, webhook
from tests.support.site import COUNTED, EVALUATION, NOW, ago, line, model

ODD = '../a/<script>alert(1)</script> "q" {{ 7*7 }} &amp; 100% #?+ ü 猫 \u202e' + "x" * 20
#: A model's name may hold no control character, but data may.
ODDER = "<img src=x>\x1b[2J/" + ODD[:44]
STORY = line(30, 12) + line(10, 3) + line(3, 0, prevalence=0.012)


@pytest.fixture(scope="module")
def browser():
    with chromium() as found:
        yield found


@contextmanager
def watching(site, root=None, **settings):
    site.configure(root, **{"columns": {"count": "n"}, "evaluation": EVALUATION} | settings)
    with Daemon(lambda: load_config(site.config), Clock(lambda: NOW)) as running:
        running.url = running.start("127.0.0.1:0")
        eventually(lambda: running.board.ready)
        yield running


def found(browser, selector):
    return browser.find_elements("css selector", selector)


def texts(browser, selector):
    return [element.get_attribute("textContent").strip() for element in found(browser, selector)]


def plot(browser, title):
    [figure] = [figure for figure in found(browser, "figure") if texts(figure, "h3") == [title]]
    return figure


def drawn(browser, title, style="live"):
    """Each unbroken part of a line, as rows of (fraction of the width, value), read off the screen by its ticks."""
    figure = plot(browser, title)
    ticks = [float(label[:-1]) / 100 for label in texts(figure, "text.y")]
    heights = [grid.rect["y"] + grid.rect["height"] / 2 for grid in found(figure, ".grid")]
    script = """const path = arguments[0], to = path.getScreenCTM();
        return path.getAttribute("d").split("M").slice(1).map(part => part.split("h")[0].split(" ").map(pair => {
            const point = new DOMPoint(...pair.split(",").map(Number));
            return [point.x / 100, point.matrixTransform(to).y + scrollY];
        }))"""
    parts = browser.execute_script(script, found(figure, f".plot path.{style}")[0])
    return [np.array([[x, np.polyval(np.polyfit(heights, ticks, 1), y)] for x, y in part]) for part in parts]


def assert_sound(browser):
    """Nothing was refused or fetched, nothing sticks out, and no tick's label is tiny or on top of another."""
    assert browser.get_log("browser") == []
    assert browser.execute_script("return performance.getEntriesByType('resource').length") == 0
    assert found(browser, "script, img") == []
    assert browser.execute_script("return document.documentElement.scrollWidth - innerWidth") <= 0
    assert not re.search(r"\b(nan|inf)\b", browser.page_source, re.IGNORECASE)
    script = """return [...document.querySelectorAll(".plot")].map(plot =>
        [...plot.querySelectorAll("text.x")].map(text => text.getBoundingClientRect()))"""
    for boxes in browser.execute_script(script):
        assert all(box["height"] >= 11 for box in boxes)
        assert all(a["right"] < b["left"] for a, b in pairwise(boxes))


def test_a_models_plots_show_its_data_its_silence_and_its_alert(site, browser):
    site.write("a.csv", COUNTED + STORY + f"{ago(1)},good,defekt,1\n")
    with watching(site) as running:
        visit(browser, running.url)
        assert texts(browser, ".badge") == ["▲ Prior moved"]
        browser.find_element("link text", "m").click()
        assert texts(browser, ".lead")[0].startswith("The prior moved; no recall is known to have dropped.")
        opening, rest = texts(browser, ".alert.critical p")
        assert f"{opening} {rest}" in [alert.description for alert in running.board.snapshots[0].firing]
        before, after = drawn(browser, "Prevalence of defect")
        assert [before[-1, 0], after[0, 0], after[-1, 0]] == pytest.approx([18 / 30, 20 / 30, 1], abs=0.001)
        assert [*before[:, 1], after[-1, 1]] == pytest.approx([0.003] * len(before) + [0.012], abs=0.0001)
        [alarm] = found(plot(browser, "Prevalence of defect"), ".plot .alarm")
        assert (alarm.get_attribute("x"), alarm.get_attribute("width")) == ("90.0%", "10.0%")
        assert found(plot(browser, "Recall of defect"), ".alarm") == []
        last = [drawn(browser, "Accuracy", style)[-1][-1, 1] for style in ("claimed", "expected", "live", "usual")]
        assert last == pytest.approx([0.94, 0.9595, 0.9595, 0.988], abs=0.0005)
        assert texts(browser, ".tiles dd")[-1] == "95.95%majority baseline 98.8% at 1.2% defect"
        assert texts(browser, ".matrix tbody td") == [f"{24 * n:,}" for n in (94_848, 3952, 96, 1104)]
        assert 'actual "defekt"' in texts(browser, ".rows code")[0]
        assert_sound(browser)


@pytest.mark.parametrize(("scheme", "dark"), [("light", False), ("dark", True)])
def test_it_fits_a_phone_and_its_text_stands_out(site, browser, scheme, dark):
    site.write("a.csv", COUNTED + STORY)
    script = """const light = colour => {
            const [r, g, b] = colour.match(/[\\d.]+/g).map(c => ((c / 255 + 0.055) / 1.055) ** 2.4);
            return 0.2126 * r + 0.7152 * g + 0.0722 * b + 0.05;
        };
        const text = [...document.querySelectorAll("body *")].map(each => light(getComputedStyle(each).color));
        return [light(getComputedStyle(document.body).backgroundColor), text]"""
    with watching(site) as running:
        for path in ("/", "/model?name=m"):
            visit(browser, running.url + path, 320, scheme)
            assert_sound(browser)
            page, letters = browser.execute_script(script)
            assert (page < 0.2) == dark
            assert min(max(page / letter, letter / page) for letter in letters) >= 4.5


def test_odd_names_stay_text_and_their_links_work_under_a_prefix(site, browser):
    out = io.StringIO()
    csv.writer(out).writerow(["", ODDER])
    text = line(20, 1, extra=out.getvalue().rstrip()) + line(1, 0, recall=0.5, extra=out.getvalue().rstrip())
    site.write("a.csv", COUNTED[:-1] + ",line\n" + text.replace("defect", "<b>") + f"{ago(1)},<img>,good,1,a\n")
    settings = {"classes": ["good", "<b>"], "positive": "<b>", "evaluation": None, "segments": "line"}
    with webhook() as hook, watching(site, {"alertmanager": {"urls": hook.url}}, name=ODD, **settings) as running:
        proxy = Starlette(routes=[Mount("/behind/proxy", application(running.board))])
        with closing(Listener("127.0.0.1:0", proxy)) as listener:
            visit(browser, f"{listener.url}/behind/proxy/", 320)
            for link, heading in ((".cards h2 a", ODD), ("tbody a", f"line={ODDER}"), ("nav a + a", ODD)):
                assert_sound(browser)
                found(browser, link)[0].click()
                assert texts(browser, "h1") == [printable(heading)]
                assert "Recall of <b>" in texts(browser, "h3")
            found(browser, "nav a")[0].click()
            assert browser.current_url == f"{listener.url}/behind/proxy/"

        pushed = eventually(lambda: hook.bodies and hook.bodies[-1])
        assert {alert["labels"]["segment"] for alert in pushed} == {"all", f"line={ODDER}"}
        for alert in pushed:
            assert all(text.isprintable() for text in alert["annotations"].values())
            visit(browser, alert["generatorURL"])
            assert texts(browser, "h1") == [printable(alert["labels"]["segment"].replace("all", ODD))]
        said = priorwatch("status", running.url).stdout
        assert (printable(ODDER) in " ".join(said.split()), said.replace("\n", "").isprintable()) == (True, True)


def test_unknown_names_get_a_plain_404_and_pages_a_strict_policy(site):
    with watching(site) as running:
        for query in ("", "?name=<x>", "?name=m&segment=<x>", "?name=m&segment=", "?name=%ff%00", "/m"):
            reply = get(f"{running.url}/model{query}")
            assert (reply.status_code, reply.headers["content-type"]) == (404, "text/plain; charset=utf-8")
            assert "<x>" not in reply.text
        for path in ("/", "/model?name=m"):
            policy = get(running.url + path).raise_for_status().headers["content-security-policy"]
            assert (policy.startswith("default-src 'none'; "), "unsafe" in policy) == (True, False)


def many_classes():
    return "".join(f"{ago(h)},c{c * (h % 5 > 0)},c{c},9\n" for h in range(1, 50) for c in range(20))


@pytest.mark.parametrize(
    ("text", "settings", "words", "lines"),
    [
        ("", {}, "No rows have been counted yet", 0),
        (f"{ago(1)},good,good,1\n", {}, "unknown", 3),
        (f"{ago(1)},good,,1\n", {}, "nothing can be estimated", 0),
        (line(9, 0).replace(",good,95712", ",,95712"), {}, "Withheld, since the labels would bias it", 0),
        (line(9, 0), {"labels": {"maturity": "3d"}}, "labels pending", 4),
        (line(9, 0), {"labels": {"maturity": "30d"}}, "nothing can be estimated", 0),
        (line(400, 391), {}, "Every window is empty", 4),
        (line(9, 0, recall=1, specificity=1), {"evaluation": None}, "100%", 4),
        (line(9, 0, prevalence=2e-7, per_hour=1e9), {}, "0.00002%", 4),
        (many_classes(), {"classes": [f"c{c}" for c in range(20)], "evaluation": None}, "6 of 20 classes", 13),
        ("", {"source": {"path": "gone.csv"}}, "no such file", 0),
    ],
    ids=lambda value: value[:24] if isinstance(value, str) else "",
)
def test_thin_or_doubtful_data_is_said_and_not_drawn(site, browser, text, settings, words, lines):
    site.write("a.csv", COUNTED + text)
    with watching(site, **settings) as running:
        for path in ("/", "/model?name=m"):
            visit(browser, running.url + path, 360)
            assert_sound(browser)
        assert words in texts(browser, "main")[0]
        assert len(found(browser, ".plot path.live")) == lines


def test_a_model_whose_ledger_is_broken_has_a_page_and_comes_first(site, browser):
    site.write("a.csv", COUNTED + line(20, 0))
    (site.folder / "state/broken.duckdb").mkdir(parents=True)
    with watching(site, {"models": [model(columns={"count": "n"}), model(name="broken")]}) as running:
        visit(browser, running.url)
        assert texts(browser, ".badge") == ["? Unknown", "✓ Steady"]
        browser.find_element("link text", "broken").click()
        assert ("broken.duckdb" in texts(browser, ".note")[0], found(browser, ".tiles")) == (True, [])


def test_a_crowd_of_visitors_delays_no_scrape(monkeypatch):
    arrived, leave = threading.Semaphore(0), threading.Event()
    monkeypatch.setattr(pages, "overview_page", lambda *_: str(leave.wait()))
    app = application(Board())

    async def counting(scope, receive, send):
        arrived.release()
        await app(scope, receive, send)

    with closing(Listener("127.0.0.1:0", counting)) as listener, ThreadPoolExecutor(50) as pool:
        try:
            visits = [pool.submit(get, listener.url, timeout=60) for _ in range(50)]
            assert all(arrived.acquire(timeout=60) for _ in visits)
            assert get(f"{listener.url}/metrics", timeout=20).is_success
        finally:
            leave.set()
        assert {each.result().text for each in visits} == {"True"}


def test_replay_saves_one_file_with_all_history_its_episodes_and_the_curve(site, browser):
    def scored(text):
        return re.sub(r"(?m)^(.*?,(\w+),.*)$", lambda row: f"{row[1]},{0.9 if row[2] == 'defect' else 0.1}", text)

    text = line(100, 80) + line(80, 75, recall=0.5) + line(75, 0)
    site.write("a.csv", COUNTED[:-1] + ",score\n" + scored(text))
    site.configure(columns={"count": "n"}, evaluation=EVALUATION)
    priorwatch("replay", "--config", site.config, "--html", site.folder / "out.html")
    visit(browser, (site.folder / "out.html").as_uri(), 360)
    assert_sound(browser)
    assert found(browser, "a") == []
    assert any("Recall of defect is 50%" in said for said in texts(browser, "details p"))
    [recall] = drawn(browser, "Recall of defect")
    assert recall[recall[:, 1] < 0.51, 0] == pytest.approx(0.225, abs=0.025)
    [alarm] = found(plot(browser, "Recall of defect"), ".plot .alarm")
    assert float(alarm.get_attribute("x")[:-1]) == pytest.approx(20, abs=0.1)
    [curve] = drawn(browser, "Precision against recall")
    assert curve == pytest.approx(np.array([[0, 0.0647], [0.92, 0.0647], [0.92, 0.003], [1, 0.003]]), abs=0.005)


@pytest.mark.parametrize(("dated", "unlabelled", "plots"), [(True, "", 4), (False, "", 0), (True, "good", 0)])
def test_a_report_has_plots_if_its_rows_have_times_and_fair_labels(site, browser, dated, unlabelled, plots):
    cells = [("defect", "defect", 9), ("good", "defect", 1), ("defect", "good", 20), ("good", "good", 170)]
    rows = [
        f"{ago(days=day)},{predicted},{'' if predicted == unlabelled else actual},<i>{day % 2}\n" * n
        for day in range(10)
        for predicted, actual, n in cells
    ]
    file = site.write("a.csv", f"{'timestamp' if dated else 'x'},predicted,actual,line\n" + "".join(rows))
    rules = RowRules(FilesSource(path=file), Columns(), "audit", segments=["line"])
    report = audit.report(rules, audit.Question([], None, [] if unlabelled else [0.003], "complete", 1000, Stakes()))
    visit(browser, site.write("./out.html", pages.report_page(report, "<b>a</b>")).as_uri(), 360)
    assert_sound(browser)
    assert (texts(browser, ".lead"), len(found(browser, ".plot path.live"))) == (["<b>a</b>"], plots)
    assert texts(browser, ".tiles b")[:3] == (["unknown"] * 2 if unlabelled else ["5%", "90%"]) + ["31.03%"]
    assert "line=<i>1" in texts(browser, "tbody th")
    assert "classes are balanced" not in browser.page_source
    if report.projected:
        assert "classes are balanced" in pages.report_page(replace(report, overall=report.overall.at(0.5, 100)), "")


@pytest.mark.parametrize(("low", "high"), [(0, 0), (1, 1), (0.5, 0.5), (0, 3e-7), (0.9999, 1), (0.07, 0.93)])
def test_a_share_axis_holds_its_values_within_0_and_1_with_distinct_labels(low, high):
    axis = share_axis(low, high)
    assert 0 <= axis.low <= low <= high <= axis.high <= 1
    assert 2 <= len({label for _, label in axis.ticks}) == len(axis.ticks) <= 6


def test_a_time_axis_of_any_length_has_a_few_ticks_on_it():
    for length in np.geomspace(HOUR / 12, 20_000 * DAY, 200):
        axis = time_axis(NOW - 777 - length, NOW - 777)
        assert 1 <= len(axis.ticks) <= 8
        assert all(axis.low <= time <= axis.high for time, _ in axis.ticks)

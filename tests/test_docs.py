import doctest
import os
import re
from pathlib import Path

import pytest

from monitor.cli import app
from monitor.config.load import load_config
from monitor.config.model import AlertSettings, LabelSettings, Model
from monitor.config.root import Alertmanager, Config
from monitor.outputs.catalogue import ALERTS, METRICS

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def table(header, rows):
    return "".join(f"| {' | '.join(row)} |\n" for row in [header, ["---"] * len(header), *rows])


def test_the_metrics_page_lists_the_catalogue():
    """Refresh it with PRIORWATCH_UPDATE_GOLDEN=1."""
    metrics = [[f"`{m.name}`", ", ".join(m.labels), m.help] for m in METRICS.values()]
    alerts = [[f"`{a.name}`", f"`{a.alertname}`", a.severity, "yes" if a.segmented else "no"] for a in ALERTS.values()]
    tables = {
        "metrics": table(["Metric", "Labels", "Meaning"], metrics),
        "alerts": table(["Alert", "In Alertmanager", "Severity", "For segments too"], alerts),
    }
    page = ROOT / "docs/metrics.md"
    wanted = re.sub(
        r"(?s)(<!-- (metrics|alerts) -->\n).*?(?=<!-- end)", lambda m: m[1] + tables[m[2]], page.read_text()
    )
    if os.environ.get("PRIORWATCH_UPDATE_GOLDEN"):
        page.write_text(wanted)
    assert page.read_text() == wanted
    assert tables["metrics"] in wanted


def test_the_readmes_config_loads(tmp_path):
    (tmp_path / "c.yaml").write_text(re.search(r"(?s)```yaml\n(.*?)```", PAGES[0].read_text())[1])
    assert load_config(tmp_path / "c.yaml").models[0].name == "solder"


@pytest.mark.parametrize("example", sorted(ROOT.glob("config/*.yaml")), ids=lambda path: path.name)
def test_an_example_config_loads(example):
    assert load_config(example).models


def test_every_command_is_documented():
    documented = re.findall(r"(?m)^\| `([a-z]+) ", (ROOT / "docs/commands.md").read_text())
    assert {command.callback.__name__ for command in app.registered_commands} <= set(documented)


def test_the_python_examples_run():
    assert doctest.testfile(str(ROOT / "docs/commands.md"), module_relative=False) == (0, 3)


def test_every_setting_is_documented():
    manual = "".join(page.read_text() for page in PAGES)
    keys = [
        key for section in (Config, Alertmanager, Model, AlertSettings, LabelSettings) for key in section.model_fields
    ]
    assert [key for key in keys if not re.search(rf"[`.\s]{key}[`:]", manual)] == []


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    broken = []
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        headings = re.findall(r"(?m)^#+ (.*)", target.read_text()) if anchor and target.is_file() else []
        anchors = ["", *(re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings)]
        if not target.exists() or anchor not in anchors:
            broken.append(f"{path}#{anchor}")
    assert broken == []

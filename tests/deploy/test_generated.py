import re

import pytest

from generate.files import ROOT, files
from generate.promql import Scope
from generate.rules import DAEMON_ALERTS
from monitor.outputs.catalogue import ALERTS


def test_generated_files_are_current():
    wanted = files()
    stale = [name for name, text in wanted.items() if (ROOT / name).read_text(encoding="utf-8") != text]
    assert not stale, "run make generate"
    assert {path.relative_to(ROOT).as_posix() for path in ROOT.glob("grafana/**/*.*")} <= wanted.keys()


def test_runbook_has_a_section_for_each_alert_and_no_other():
    sections = re.findall(r'<h2 id="(\w+)">.*\n<p>(\w+)', files()["monitor/outputs/runbook.html"])
    assert dict(sections) == {kind.name: kind.severity.title() for kind in (*ALERTS.values(), *DAEMON_ALERTS)}


@pytest.mark.parametrize("arguments", [("acuracy_ratio",), ("accuracy_ratio", "class")])
def test_metric_or_label_that_the_catalogue_lacks_is_refused(arguments):
    with pytest.raises(KeyError):
        Scope()(*arguments)

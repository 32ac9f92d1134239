"""The shipped files, as the tests read and run them."""

import json
import re
from contextlib import contextmanager

import pytest
from ruamel.yaml import YAML

from tests.support.programs import ROOT, alertmanager, tool, webhook

DEPLOY = ROOT / "deploy"
DASHBOARDS = {path.name: json.loads(path.read_text("utf-8")) for path in sorted(ROOT.glob("grafana/dashboards/*"))}


def documents(text):
    return [document for document in YAML(typ="safe", pure=True).load_all(text) if document]


def shipped(name):
    [document] = documents((DEPLOY / name).read_text("utf-8"))
    return document


def alert_rules():
    return [rule for group in shipped("prometheus/rules.yml")["groups"] for rule in group["rules"] if "alert" in rule]


def panels(dashboard):
    return [panel for panel in dashboard["panels"] if panel["type"] != "row"]


@contextmanager
def routed(folder, wait="1s"):
    """Alertmanager on the shipped config, sooner and with webhooks. `sent` lists a receiver's notifications."""
    config = shipped("alertmanager/alertmanager.yml")
    config["route"] |= {"group_wait": wait, "group_interval": "1s"}
    with webhook() as hook:
        for receiver in config["receivers"]:
            receiver["webhook_configs"] = [{"url": hook.url}]
        with alertmanager(folder, config) as manager:
            yield manager, lambda receiver: [body["alerts"] for body in hook.bodies if body["receiver"] == receiver]


def type_errors(folder, imports, values):
    """Which of the (name, TypeScript type, JSON value) do not fit their type, and the compiler's message."""
    if not (modules := ROOT / ".ci/node_modules").exists():
        pytest.skip("the TypeScript schemas are not installed; .ci/tools does that")
    (folder / "node_modules").symlink_to(modules)
    # JSON holds an enum's value, which TypeScript does not take for the enum.
    plain = "type Plain<T> = T extends string ? `${T}` : T extends object ? {[K in keyof T]: Plain<T[K]>} : T;"
    lines = [f"const v{n}: Plain<{kind}> = {json.dumps(value)};" for n, (_, kind, value) in enumerate(values)]
    (folder / "check.ts").write_text("\n".join([*lines, plain, *imports]))
    options = "--noEmit --strict --skipLibCheck --module esnext --moduleResolution bundler"
    output = tool("tsc", *options.split(), "check.ts", cwd=folder, succeeds=False)
    faults = re.findall(r"^check\.ts\((\d+),\d+\): (.*)", output, re.MULTILINE)
    assert all(int(line) <= len(values) for line, _ in faults), output
    return {values[int(line) - 1][0]: message for line, message in faults}

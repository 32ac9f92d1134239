"""Every generated file, by its path in the repository."""

import json
from io import StringIO
from pathlib import Path
from typing import Any

from grafana_foundation_sdk.builders.dashboard import Dashboard
from grafana_foundation_sdk.cog.encoder import JSONEncoder
from ruamel.yaml import YAML
from ruamel.yaml.scalarstring import walk_tree

from generate import fleet, grafana, model, rules, runbook

ROOT = Path(__file__).parent.parent


def files() -> dict[str, str]:
    return {
        "grafana/dashboards/priorwatch-fleet.json": _json(fleet.dashboard()),
        "grafana/dashboards/priorwatch-model.json": _json(model.dashboard()),
        "grafana/provisioning/dashboards/priorwatch.yml": _yaml(grafana.DASHBOARD_PROVIDER),
        "grafana/provisioning/datasources/prometheus.yml": _yaml(grafana.DATASOURCE_PROVIDER),
        "deploy/prometheus/rules.yml": _yaml(rules.rule_file()),
        "monitor/outputs/runbook.html": runbook.page((ROOT / "docs/runbook.md").read_text(encoding="utf-8")),
    }


def _json(dashboard: Dashboard) -> str:
    return json.dumps(dashboard.build(), cls=JSONEncoder, indent=2, ensure_ascii=False) + "\n"


def _yaml(document: dict[str, Any]) -> str:
    yaml, text = YAML(), StringIO()
    yaml.width = 120
    yaml.indent(sequence=4, offset=2)
    # Text of several lines is written as a block, which people can read.
    walk_tree(document)
    yaml.dump(document, text)
    body = text.getvalue().replace(" \n", "\n")
    return f"# Written by `make generate`. Change the code in generate/, not this file.\n{body}"

"""The Dockerfile and the Compose stack are checked by their tools. No container engine runs them here."""

import json
import re
from pathlib import Path

from tests.deploy.shipped import DEPLOY, ROOT, documents, shipped
from tests.support.programs import tool

DOCKERFILE = (DEPLOY / "Dockerfile").read_text()


def test_dockerfile_passes_a_linter_that_can_fail(tmp_path):
    assert tool("dockerfile-utils", "lint", DEPLOY / "Dockerfile") == ""
    (tmp_path / "Dockerfile").write_text(DOCKERFILE.replace("WORKDIR", "WORKDIRR"))
    assert "WORKDIRR" in tool("dockerfile-utils", "lint", tmp_path / "Dockerfile", succeeds=False)


def test_image_is_not_root_and_its_context_holds_just_what_it_copies():
    assert int(re.findall(r"^USER (\d+)", DOCKERFILE.rpartition("\nFROM ")[2], re.MULTILINE)[-1]) > 0
    copied = {name for names in re.findall(r"^COPY ([^-].*) \S+$", DOCKERFILE, re.MULTILINE) for name in names.split()}
    assert copied == set(re.findall(r"^!(.*)", (ROOT / ".dockerignore").read_text(), re.MULTILINE))
    assert all((ROOT / name).exists() for name in copied)


def test_compose_stack_is_valid_on_loopback_and_wired_together():
    stack = tool("docker-compose", "--file", DEPLOY / "compose.yaml", "config", "--format", "json")
    services = json.loads(stack)["services"]
    assert {port["host_ip"] for service in services.values() for port in service["ports"]} == {"127.0.0.1"}
    assert Path(*map(services["priorwatch"]["build"].get, ("context", "dockerfile"))) == DEPLOY / "Dockerfile"

    def on_host(service, path):
        [mount] = [mount for mount in services[service]["volumes"] if Path(path).is_relative_to(mount["target"])]
        return Path(mount["source"]) / Path(path).relative_to(mount["target"])

    for name in ("prometheus", "alertmanager"):
        assert (
            on_host(name, services[name]["command"][0].removeprefix("--config.file=")) == DEPLOY / name / f"{name}.yml"
        )
    [provider], [source] = (
        documents(next(on_host("grafana", f"/etc/grafana/provisioning/{folder}").iterdir()).read_text())[0][key]
        for folder, key in (("dashboards", "providers"), ("datasources", "datasources"))
    )
    assert on_host("grafana", provider["options"]["path"]) == ROOT / "grafana/dashboards"
    assert on_host("grafana", services["grafana"]["environment"]["GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH"]).is_file()

    config = shipped("prometheus/prometheus.yml")
    sections = [*config["scrape_configs"], *config["alerting"]["alertmanagers"]]
    named = [source["url"].removeprefix("http://"), *(s["static_configs"][0]["targets"][0] for s in sections)]
    assert named == [f"{n}:{services[n]['ports'][0]['target']}" for n in ("prometheus", "priorwatch", "alertmanager")]

"""The Helm chart is rendered and validated. No cluster runs it here."""

import json
from base64 import b64decode

import pytest
from kubernetes_validate import ValidationError, validate

from monitor import __version__
from monitor.config.load import load_config
from tests.deploy.shipped import DASHBOARDS, DEPLOY, documents, shipped, type_errors
from tests.support.programs import tool

CHART = DEPLOY / "helm/priorwatch"
CONFIG = "models:\n  - name: m\n    classes: [no, yes]\n    source: {path: /data/*.csv}  # no line end"
LEAST = {"image": {"repository": "registry.example/priorwatch"}, "config": CONFIG}
EVERYTHING = LEAST | {
    "envFromSecrets": ["database"],
    "mountSecrets": ["pager", "login"],
    "web": {"tlsSecret": "certificate", "bearerSecret": "login", "enableReload": True},
    "persistence": {"storageClass": "fast"},
    "extraVolumes": [{"name": "data", "persistentVolumeClaim": {"claimName": "outcomes"}}],
    "extraVolumeMounts": [{"name": "data", "mountPath": "/data", "readOnly": True}],
    "podAnnotations": {"a": "b"},
    "serviceMonitor": {"enabled": True, "labels": {"release": "x"}},
    "prometheusRule": {"enabled": True, "labels": {"release": "x"}},
    "dashboards": {"enabled": True},
}
BASIC = EVERYTHING | {"web": {"basicSecret": "login"}, "persistence": {"existingClaim": "mine"}}
OPERATOR = ("ServiceMonitor", "PrometheusRule")


def helm(*arguments, values, **options):
    return tool("helm", *arguments, "--values", "-", input=json.dumps(values), **options)


def render(values, chart=CHART):
    text = helm("template", "qa", chart, "--namespace", "ml", values=values)
    return {resource["kind"]: resource for resource in documents(text)}


@pytest.mark.parametrize("values", [LEAST, EVERYTHING, BASIC], ids=["least", "everything", "basic"])
def test_resources_fit_the_kubernetes_schemas_and_each_other(values):
    assert "0 chart(s) failed" in helm("lint", "--strict", CHART, values=values)
    resources = render(values)
    for kind in resources.keys() - OPERATOR:
        validate(resources[kind], "1.33", strict=True)
    spec = resources["Deployment"]["spec"]
    assert (spec["replicas"], spec["strategy"]) == (1, {"type": "Recreate"})
    assert resources["Service"]["spec"]["selector"] == spec["template"]["metadata"]["labels"]
    pod = spec["template"]["spec"]
    [container] = pod["containers"]
    assert container["image"] == f"registry.example/priorwatch:{__version__}"
    assert [mount["name"] for mount in container["volumeMounts"]] == [volume["name"] for volume in pod["volumes"]]
    claim = resources.get("PersistentVolumeClaim", {"metadata": {"name": "mine"}})["metadata"]["name"]
    assert {"name": "state", "persistentVolumeClaim": {"claimName": claim}} in pod["volumes"]
    schemes = {container[f"{probe}Probe"]["httpGet"]["scheme"] for probe in ("startup", "liveness", "readiness")}
    assert schemes == {"HTTPS" if values is EVERYTHING else "HTTP"}
    spec["replica"] = 1
    with pytest.raises(ValidationError):
        validate(resources["Deployment"], "1.33", strict=True)


def test_operators_resources_fit_its_types(tmp_path):
    imports = ['import type * as Operator from "@kubernetes-models/prometheus-operator/monitoring.coreos.com/v1";']
    rendered = [render(values) for values in (EVERYTHING, BASIC)]
    values = [(kind, f"Operator.I{kind}", resources[kind]) for resources in rendered for kind in OPERATOR]
    broken = json.loads(json.dumps(rendered[0]["ServiceMonitor"]).replace("serverName", "servername"))
    errors = type_errors(tmp_path, imports, [*values, ("misspelt", "Operator.IServiceMonitor", broken)])
    assert errors.keys() == {"misspelt"}, errors


@pytest.mark.parametrize("values", [EVERYTHING, BASIC], ids=["bearer", "basic"])
def test_priorwatch_takes_the_rendered_config_with_the_secrets_where_they_are_mounted(tmp_path, monkeypatch, values):
    resources = render(values)
    [container] = resources["Deployment"]["spec"]["template"]["spec"]["containers"]
    text = b64decode(resources["Secret"]["data"]["priorwatch.yaml"]).decode()
    for mount in container["volumeMounts"]:
        if mount["name"].startswith("secret"):
            (folder := tmp_path / mount["name"]).mkdir()
            for key in ("token", "password"):
                (folder / key).write_text(key)
            text = text.replace(f"{mount['mountPath']}/", f"{folder}/")
    for variable in container.get("env", []):
        monkeypatch.setenv(variable["name"], "prom")
    (tmp_path / "priorwatch.yaml").write_text(text)
    config = load_config(tmp_path / "priorwatch.yaml")
    assert config.models[0].classes == ("no", "yes")
    assert config.listen == f"0.0.0.0:{container['ports'][0]['containerPort']}"
    assert {"name": "state", "mountPath": str(config.state_dir)} in container["volumeMounts"]
    [endpoint] = resources["ServiceMonitor"]["spec"]["endpoints"]
    if values is BASIC:
        assert (config.web.username, config.web.password.get_secret_value()) == ("prom", "password")
        assert endpoint["basicAuth"]["password"] == {"name": "login", "key": "password"}
    else:
        assert config.web.key_file.is_relative_to(tmp_path)
        assert (config.web.bearer_token.get_secret_value(), config.web.enable_reload) == ("token", True)
        assert endpoint["authorization"] == {"credentials": {"name": "login", "key": "token"}}
        assert endpoint["tlsConfig"]["serverName"] == "qa-priorwatch.ml.svc"


def test_packaged_chart_carries_the_generated_rules_and_dashboards(tmp_path):
    tool("helm", "package", CHART, "--destination", tmp_path)
    resources = render(EVERYTHING, next(tmp_path.glob("*.tgz")))
    assert resources["PrometheusRule"]["spec"] == shipped("prometheus/rules.yml")
    assert {name: json.loads(text) for name, text in resources["ConfigMap"]["data"].items()} == DASHBOARDS


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"config": ""}, "config is required"),
        ({"image": {}}, "image.repository is required"),
        ({"config": f"state_dir: x\n{CONFIG}"}, "config sets state_dir"),
        ({"web": {"bearerSecret": "a", "basicSecret": "b"}}, "are both set"),
        ({"web": {"tlsSecrets": "a"}}, "tlsSecrets"),
    ],
)
def test_wrong_values_are_refused(change, message):
    assert message in helm("template", CHART, values=LEAST | change, succeeds=False)

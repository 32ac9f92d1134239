from tests.deploy.shipped import DEPLOY, alert_rules, shipped
from tests.support.programs import tool


def test_promtool_accepts_the_config_and_its_rules():
    assert "rules found" in tool("promtool", "check", "config", "--lint-fatal", DEPLOY / "prometheus/prometheus.yml")


def test_rules_pass_their_cases():
    assert "SUCCESS" in tool("promtool", "test", "rules", DEPLOY / "prometheus/rules.test.yml")


def test_every_alert_has_a_case_in_which_it_fires():
    """promtool passes a misspelt name that is expected not to fire."""
    cases = [case for test in shipped("prometheus/rules.test.yml")["tests"] for case in test.get("alert_rule_test", [])]
    names = {rule["alert"] for rule in alert_rules()}
    assert {case["alertname"] for case in cases if case.get("exp_alerts")} == names
    assert {case["alertname"] for case in cases} == names

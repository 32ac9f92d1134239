from pathlib import Path

import pytest

from monitor.config.load import load_config
from monitor.errors import InputError
from monitor.policy import build_policy

MODEL = "models:\n  - name: m\n    classes: [good, defect]\n    source: {kind: files, path: a.csv}\n"
EXAMPLES = sorted((Path(__file__).parents[2] / "config").glob("*.yaml"))


def load(tmp_path, text):
    path = tmp_path / "c.yaml"
    path.write_bytes(text.encode() if isinstance(text, str) else text)
    return load_config(path)


@pytest.mark.parametrize("path", EXAMPLES, ids=lambda path: path.name)
def test_the_examples_load(path):
    [model] = load_config(path).models
    assert build_policy(model).positive == 1


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "c.yaml: has no settings"),
        ("models: []", "line 1: models needs at least 1 entry"),
        (MODEL + "    segmnts: [a]\n", "line 5: models[0].segmnts is an unknown key; did you mean segments?"),
        (MODEL + "    labels: {matruity: 1d}\n", "did you mean maturity?"),
        (MODEL.replace("classes", "clases"), "line 3: models[0].clases is an unknown key; did you mean classes?"),
        (MODEL + "    name: n\n", "line 5: models[0].name is a duplicate key"),
        (MODEL + MODEL[8:].replace("name: m", "name: M"), "line 5: models[1].name is used by an earlier model"),
        (MODEL + "interval: 60\n", "line 5: interval is not a duration; write a number and a unit"),
        (MODEL + "interval: 0s\n", "line 5: interval must be longer than 0s"),
        (MODEL + "listen: nowhere\n", "line 5: listen is not an address"),
        (MODEL + "\tinterval: 1m\n", "line 5: not valid YAML"),
        (MODEL + "    positive: bad\n", "line 5: models[0].positive is not one of the classes good, defect"),
        (MODEL.replace("good, defect", "1, 1.0"), 'line 3: models[0].classes has "1.0" twice'),
        (MODEL.replace("good, defect", "good"), "line 3: models[0].classes needs at least 2 entries"),
        (MODEL.replace("kind: files", "kind: ftp"), "line 4: models[0].source"),
        (MODEL.replace("path:", "timezone: Mars, path:"), "source.timezone is not a time zone"),
        (MODEL.replace("path:", "timestamp_format: '%F %T', path:"), "timestamp_format is not a strptime pattern"),
        (MODEL + 'state_dir: "a\\0"\n', "line 5: state_dir has a character that no path may hold"),
        (MODEL + "    bucket: 7h\n", "line 5: models[0].bucket must divide a day evenly"),
        (MODEL + "    windows: [5m]\n", "windows has 5m, which is shorter than a bucket"),
        (MODEL + "    since: 01/02/2026\n", "line 5: models[0].since is not a time"),
        (MODEL + "    labels: {maturity: 90d}\n", "labels.maturity must be shorter than retention"),
        (MODEL + "    labels: {mode: positives_only}\n", "positives_only needs maturity"),
        (MODEL + "    alerts: {accuracy_tolerance: .nan}\n", "accuracy_tolerance is not a share"),
        (MODEL + "    alerts: {extra_labels: {severity: x}}\n", "severity is a label that priorwatch sets itself"),
        (
            MODEL + "    reference: evaluation\n",
            "line 5: models[0].reference is the evaluation, but the model has none",
        ),
        (MODEL + "    reference: {from: 2026-02-01, to: 2026-01-01}\n", "reference.to must be later than from"),
        (MODEL + "    reference: {prevalence: {good: 0.5, defect: 0.3}}\n", "prevalence sums to 0.8, not 1"),
        (MODEL + "    evaluation: {accuracy: 94}\n", "evaluation.accuracy is not a share"),
        (MODEL + "    evaluation: {accuracy: 0.9}\n", "evaluation.accuracy needs prevalence beside it"),
        (MODEL + "    evaluation: {accuracy: 0.9, file: a}\n", "needs one of counts, file, recall or accuracy"),
        (MODEL + "    evaluation:\n      counts:\n        bad: {good: 1}\n", "line 7: models[0].evaluation.counts.bad"),
        (MODEL + "    evaluation: {counts: {good: {good: 1}}}\n", "counts has nothing for defect"),
        (MODEL + "state_dir: ${NO_SUCH_VARIABLE}\n", "line 5: state_dir needs the environment variable"),
        (MODEL.encode() + b"# caf\xe9\n", "save it as UTF-8"),
        ("a: &a [*a]\n", "an alias holds itself"),
        (
            "a: &a [x, x, x]\n"
            + "".join(f"{chr(98 + i)}: &{chr(98 + i)} [{f'*{chr(97 + i)}, ' * 9}]\n" for i in range(12)),
            "expands",
        ),
    ],
)
def test_a_broken_config_gets_one_message_with_its_place(tmp_path, text, message):
    with pytest.raises(InputError) as caught:
        load(tmp_path, text)
    assert message in str(caught.value)
    assert "\n" not in str(caught.value)


@pytest.mark.parametrize(
    "settings",
    [
        "{urls: [http://a], pasword: hunter2}",
        "{urls: ['htp://u:hunter2@a']}",
        "{urls: ['http://u:1/hunter2@a']}",
        "{urls: [http://a], bearer_token: [hunter2]}",
        "{urls: [http://a], bearer_token: 'hunter2}",
    ],
)
def test_no_message_shows_a_secret(tmp_path, settings):
    with pytest.raises(InputError) as caught:
        load(tmp_path, MODEL + f"alertmanager: {settings}\n")
    assert "hunter2" not in str(caught.value)


def test_scalars_keep_their_spelling(tmp_path):
    config = load(tmp_path, MODEL.replace("good, defect", "no, yes, 007, 1.10, true"))
    assert config.models[0].classes == ("no", "yes", "007", "1.10", "true")


def test_paths_variables_secret_files_and_merges(tmp_path, monkeypatch):
    monkeypatch.setenv("HOST", "example")
    (tmp_path / "token").write_text("hunter2\n")
    text = MODEL.replace("- name", "- &base\n    name") + "  - {<<: *base, name: n$${HOST}}\n".replace(
        "n$${HOST}", "'n$${HOST}'"
    )
    config = load(
        tmp_path,
        ("\ufeff" + text + "alertmanager:\n  urls: http://${HOST}\n  bearer_token_file: token\n").replace("\n", "\r\n"),
    )
    assert (config.state_dir, config.models[1].source.path) == (tmp_path / "state", tmp_path / "a.csv")
    assert config.models[1].name == "n${HOST}"
    assert config.alertmanager.urls[0].get_secret_value() == "http://example"
    assert config.alertmanager.bearer_token.get_secret_value() == "hunter2"
    assert config.listen == "127.0.0.1:10763"
    assert "hunter2" not in repr(config)

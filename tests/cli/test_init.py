import pytest

from monitor.config.load import load_config
from tests.support.metrics import Metrics
from tests.support.programs import priorwatch
from tests.support.site import HEADER, ago, rows


def start(site, text, *options, name="a.csv"):
    """The config that `init` writes for this file, and the metrics of running it as it is."""
    site.config.write_text(config := priorwatch("init", site.write(name, text), *options).stdout)
    return config, site.pull()


def test_the_config_runs_as_it_is_from_another_folder(site):
    site.write("a.csv", HEADER + rows(range(9)) + rows([9], "defect", "defect"))
    (site.folder / "etc").mkdir()
    priorwatch("init", "data/a.csv", "-o", "etc/new.yaml", cwd=site.folder)
    metrics = Metrics(priorwatch("run", "--config", site.folder / "etc/new.yaml", "--once", "--at", ago()).stdout)
    assert metrics.cells() == {("good", "good"): 9, ("defect", "defect"): 1}
    config = (site.folder / "etc/new.yaml").read_text()
    assert "positive: defect  # assumed" in config
    assert "timezone: UTC  # assumed" in config
    assert "file exists" in priorwatch("init", "data/a.csv", "-o", "etc/new.yaml", cwd=site.folder, status=2).stderr


def test_usual_column_names_are_found_under_a_title_and_a_repeating_id_is_left_out(site):
    body = "".join(f"c{n % 2};{n + 10}.05.2026;{n % 2};{n // 8};shop {n % 3};0,{n}\n" for n in range(10))
    config, metrics = start(site, "Export\nCustomer ID;Date;y_pred;Label;Shop;Probability\n" + body)
    assert (metrics.rows(), metrics.rejected()) == (10, {})
    assert "columns: {predicted: y_pred, timestamp: Date, actual: Label, score: Probability}" in config
    assert "bucket: 1d" in config
    assert '# segments: ["Customer ID", Shop]' in config


def test_awkward_names_survive_the_way_through_yaml(site):
    names = ["null x", "${HOME}", "a: #b", "né"]
    text = HEADER + "".join(rows([n], name, name) for n, name in enumerate(names))
    _, metrics = start(site, text, name="it's #1.csv")
    assert sorted(load_config(site.config).models[0].classes) == sorted(names)
    assert metrics.rows() == 4


def test_labels_for_positives_alone_are_noticed(site):
    config, metrics = start(site, HEADER + rows(range(9), actual="") + rows([9], "fraud", "fraud"))
    assert "mode: positives_only" in config
    assert metrics.rows() == 10


def test_a_file_with_no_labels_gives_a_config_that_runs(site):
    config, metrics = start(site, f'{{"time": "{ago(1)}", "prediction": 0}}\n', "--positive", "1", name="a.jsonl")
    assert "No row has a true label" in config
    assert metrics.cells() == {("(unlabelled)", "0"): 1}


def test_an_ambiguous_date_stops_it_until_the_format_is_given(site):
    text = HEADER + rows([1], time="06/05/2026") + rows([2], "bad", time="05/05/2026")
    assert "set timestamp_format" in priorwatch("init", site.write("a.csv", text), status=2).stderr
    assert start(site, text, "--timestamp-format", "%d/%m/%Y")[1].rows() == 2


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("when,predicted\nx,1\n", "no column of times among when, predicted; name it with --timestamp"),
        ("date,time,predicted\nx,y,1\n", "timestamp could be time or date; say which with --timestamp"),
        ("timestamp,guess\nx,1\n", 'no column "predicted" among timestamp, guess'),
        (HEADER + rows([1]), 'every row is "good"; name the other class with --positive'),
        (HEADER, "has no rows"),
    ],
)
def test_what_cannot_be_told_is_asked_for(site, text, message):
    assert message in priorwatch("init", site.write("a.csv", text), status=2).stderr

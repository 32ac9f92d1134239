import json
import re
import sys

import duckdb

from tests.support.feeds import OUTCOMES, outcome
from tests.support.programs import priorwatch


def downloads(moto, bucket):
    return re.findall(rf"GET /{bucket.name}/(in/\S+) ", moto[1].read_text())


def test_new_and_changed_objects_are_read_and_old_ones_are_not_downloaded_again(site, make, moto):
    bucket = make("s3", OUTCOMES[1:])
    site.configure(source=bucket.source)
    bucket.add([outcome(0, seconds=9000)[1:]] * 2, "in/a.csv")
    bucket.add([], "in/empty.csv")
    bucket.add([outcome(0, seconds=8000)[1:]], "in/.hidden.csv")
    assert site.pull().rows() == 2
    bucket.add([outcome(0)[1:]], "in/b.csv")
    assert site.pull(60).rows() == 3
    site.restart()
    bucket.add([outcome(0, actual="defect")[1:]], "in/b.csv")
    bucket.add([outcome(0, seconds=9000)[1:]] * 2, "in/copy.csv")
    assert site.pull(60).cells() == site.pull(60).cells() == {("good", "good"): 2, ("defect", "good"): 1}
    assert sorted(downloads(moto, bucket)) == ["in/a.csv", "in/b.csv", "in/b.csv", "in/copy.csv", "in/empty.csv"]
    assert not list((site.folder / "state/priorwatch.tmp").iterdir())


def test_parquet_is_read_from_a_prefix_or_a_glob_and_by_report(site, make, monkeypatch):
    bucket, file = make("s3"), site.folder / "part.parquet"
    with duckdb.connect() as db:
        db.execute(f"COPY (FROM (VALUES {outcome(1)}) t({', '.join(OUTCOMES)})) TO '{file}'")
    bucket.client.put_object(Bucket=bucket.name, Key="in/day=1/part 0.parquet", Body=file.read_bytes())
    for name, path in enumerate(["in/day=1", "in/day=1/", "in/**/*.parquet", "in/day=1/part 0.parquet"]):
        site.configure(name=f"m{name}", source=bucket.source | {"path": f"s3://{bucket.name}/{path}"})
        assert (path, site.pull().rows()) == (path, 1)
    monkeypatch.setenv("AWS_ENDPOINT_URL", bucket.source["storage_options"]["endpoint_url"])
    monkeypatch.setenv("AWS_ACCESS_KEY_ID", "dummy")
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "dummy")
    assert json.loads(priorwatch("report", f"s3://{bucket.name}/in/day=1/", "--format", "json").stdout)["rows"] == 1


def test_a_missing_bucket_is_down_and_not_empty(site, make):
    site.configure(source=make("s3").source | {"path": "s3://no-such-bucket/in/*.csv"})
    assert site.pull()("source_up") == 0
    assert "s3://no-such-bucket/in/*.csv: no such bucket or object" in site.faults[0]


def test_a_missing_driver_gives_the_install_command(site, monkeypatch):
    monkeypatch.setitem(sys.modules, "s3fs", None)
    site.configure(source={"path": "s3://bucket/in/"})
    site.pull()
    assert "install it with pip install '.[s3]'" in site.faults[0]

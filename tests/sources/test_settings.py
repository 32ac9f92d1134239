import re
import textwrap
from pathlib import Path

import pytest

from monitor.batch import REASONS
from monitor.config.load import load_config
from monitor.config.sources import KINDS
from monitor.errors import InputError

SQL = "kind: sql\nurl: postgresql://me:s3cr3t@db/x\n"
HTTP = "kind: http\nurl: https://api/?token=s3cr3t\n"


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("kind: ftp\n", "line 5: models[0].source.kind must be one of files, sql, http"),
        ("url: https://s3cr3t\n", "source.kind is missing"),
        (SQL + "tabel: t\n", "line 7: models[0].source.tabel is an unknown key; did you mean table?"),
        (SQL, "line 4: models[0].source needs either table or query"),
        ("kind: sql\ntable: t\n", "source.url is missing"),
        ("kind: sql\ntable: t\nurl: postgresql://me:s3cr3t/1@db/x\n", "line 7: models[0].source.url is not a URL"),
        ("kind: sql\ntable: t\nurl: postgresql://me:1/s3cr3t@db/x\n", "line 7: models[0].source.url is not a URL"),
        ("kind: sql\ntable: t\nurl: postgresql://me:p@s3cr3t@db/x\n", "line 7: models[0].source.url is not a URL"),
        (SQL + "table: t\noverlap: 10\n", "line 8: models[0].source.overlap is not a duration"),
        (HTTP + "records: data[\n", "line 7: models[0].source.records is not JMESPath"),
        (HTTP + "max_size: big\n", "line 7: models[0].source.max_size is not a size"),
        (HTTP + "cursor: changed\n", "line 7: models[0].source.cursor needs since_param beside it"),
        (HTTP + "next_param: page\n", "source.next_param needs next beside it"),
        (HTTP + "password: s3cr3t\n", "needs both username and password"),
        (HTTP + 'headers: {X-Key: "s3cr3t\\nHost: b"}\n', "line 7: models[0].source.headers.X-Key must be one line"),
        (HTTP + "bearer_token_file: gone\n", "line 7: models[0].source.bearer_token_file cannot be read"),
        ("path: ftp://me:s3cr3t@host/a.csv\n", "line 5: models[0].source.path holds a credential"),
        ("path: [a, b]\n", "line 5: models[0].source.path must be one path"),
    ],
)
def test_a_wrong_setting_is_located_and_no_secret_is_shown(site, source, message):
    indented = "".join(f"      {line}\n" for line in source.splitlines())
    site.config.write_text(f"models:\n  - name: m\n    classes: [a, b]\n    source:\n{indented}")
    with pytest.raises(InputError) as raised:
        load_config(site.config)
    assert message in str(raised.value)
    assert "s3cr3t" not in str(raised.value)


MANUAL = (Path(__file__).parents[2] / "docs/sources.md").read_text()


def test_the_manuals_examples_load_and_cover_every_kind(site):
    for secret in ("db-password", "api-token"):
        site.write(f"secrets/{secret}", "s3cr3t")
    kinds = set()
    for example in re.findall(r"(?s)```yaml\n(.*?)```", MANUAL):
        site.config.write_text(f"models:\n  - name: m\n    classes: [a, b]\n{textwrap.indent(example, '    ')}")
        kinds.add(load_config(site.config).models[0].source.kind)
    assert kinds == set(KINDS)


def test_the_manual_names_every_setting_and_every_reason():
    names = {*REASONS, *(name for kind in KINDS.values() for name in kind.model_fields)}
    assert [name for name in names if f"`{name}`" not in MANUAL] == []

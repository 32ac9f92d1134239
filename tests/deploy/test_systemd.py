"""The unit is checked by systemd-analyze. No systemd runs it here."""

import sys

from tests.deploy.shipped import DEPLOY
from tests.support.programs import tool

UNIT = DEPLOY / "systemd/priorwatch.service"


def test_unit_is_valid_and_a_misspelling_would_not_be(tmp_path):
    # The program must exist.
    text = UNIT.read_text().replace("/opt/priorwatch/bin/priorwatch", sys.executable)
    verify = ("systemd-analyze", "verify", "--recursive-errors=no", copy := tmp_path / UNIT.name)
    copy.write_text(text)
    assert tool(*verify) == ""
    copy.write_text(text.replace("ProtectHome", "ProtectHom"))
    assert "ProtectHom" in tool(*verify, succeeds=False)


def test_unit_is_hardened():
    """The threshold is an exposure of 2.0 out of 10."""
    assert "OK" in tool("systemd-analyze", "security", "--offline=true", "--threshold=20", UNIT)

"""A state that an earlier build wrote must go on working. One that fails here needs a new format and a migration."""

import lzma

import pytest

from monitor.counting.schema import FORMAT
from monitor.spelling import HOUR
from tests.support.site import NOW, ago
from tests.survival.old_state import SETTINGS, outcomes, packed


@pytest.mark.parametrize("version", range(1, FORMAT + 1))
def test_a_committed_state_opens_and_counts_on(site, version):
    site.configure(**SETTINGS)
    site.write("state/m.duckdb", lzma.decompress(packed(version).read_bytes()))
    (site.folder / "labels").mkdir()
    metrics = site.pull(60)
    cells = {("good", "good"): 930, ("good", "defect"): 40, ("defect", "good"): 5, ("defect", "defect"): 25}
    assert metrics.cells() == {cell: 96 * n for cell, n in cells.items()}
    assert metrics.rows(segment="line=b", window="7d") == 48_000
    assert metrics("roc_auc_ratio") == pytest.approx(1 - 5 / 30 * 40 / 970)
    assert site.alert("prior_drift").start == NOW - HOUR

    site.write("again.csv", outcomes())
    site.write("new.csv", f"id,timestamp,predicted,n\nwaits,{ago(3)},good,1\n")
    site.write("labels/correction.csv", "id,actual\n3a0.75,defect\n")
    after = site.pull(60)
    changes = {cell: n - metrics.cells()[cell] for cell, n in after.cells().items()}
    assert changes == {("good", "good"): 0, ("good", "defect"): -40, ("defect", "good"): 1, ("defect", "defect"): 40}
    assert (after.rejected(), site.faults) == ({}, [])

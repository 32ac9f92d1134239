from benchmarks import kills


def test_kills_leave_the_counts_exact_and_an_alert_firing(tmp_path):
    result = kills.run(tmp_path, kills=6, rows=2000)
    assert result.survived, result

import duckdb
import pytest

from monitor.spelling import DAY, HOUR, parse_time
from tests.support.site import HEADER, NOW, ago, rows


def test_labels_mean_the_same_as_text_integers_floats_and_booleans(site):
    site.configure(classes=[0, 1])
    site.write("a.csv", HEADER + rows([1], " 1 ", "1.0") + rows([2], "TRUE", "１") + rows([3], "0", "NaN"))  # noqa: RUF001
    site.write("b.jsonl", f'{{"id": 4, "timestamp": "{ago(1)}", "predicted": true, "actual": 1.0}}\n')
    with duckdb.connect() as db:
        db.execute(f"""
            COPY (FROM (VALUES (5, true, 1.0::DOUBLE), (6, false, 'nan'), (7, false, NULL)) t(id, predicted, actual),
                (SELECT TIMESTAMPTZ '{ago(1)}' AS timestamp)) TO '{site.folder}/data/c.parquet'
        """)
    metrics = site.pull()
    assert (metrics.cells(), metrics.rejected()) == ({("1", "1"): 4, ("(unlabelled)", "0"): 3}, {})


def test_a_fraction_is_no_class_and_a_declared_class_is_never_a_blank(site):
    site.configure(classes=["0", "1", "NA", "caf\u00e9"])
    site.write("a.csv", HEADER + rows([1], "0.7", "1") + rows([2], "na", "CAFE\u0301") + rows([3], "1", "n/a"))
    metrics = site.pull()
    assert metrics.cells() == {("caf\u00e9", "NA"): 1, ("(unlabelled)", "1"): 1}
    assert metrics.rejected() == {"unknown_prediction": 1}


@pytest.mark.parametrize(
    "time",
    [
        "2026-05-31T22:30:00Z",
        "2026-05-31 22:30",
        "2026-06-01T07:30:00+09:00",
        "2026-05-31 17:30:00 -05:00",
        " 2026-05-31t22:30:00z ",
        "2026/05/31 22:30:00",
        "2026-05-31 22:30:00 GMT",
        "2026-05-31 10:30 PM",
        "31.05.2026 22:30",
        "31/05/2026 22:30:00",
        "5/31/2026 10:30:00 PM",
        "5/31/26 22:30",
        "31 May 2026 22:30",
        "31-MAY-2026 22:30:00.000",
        '"May 31, 2026, 10:30 pm"',
        str(NOW - 5400),
        f"{NOW - 5400}000",
        f"{NOW - 5400}000000000",
    ],
)
def test_a_time_is_read_in_its_usual_spellings(site, time):
    site.write("a.csv", HEADER + rows([1], time=time))
    assert site.pull()("newest_outcome_timestamp_seconds") == NOW - 5400


@pytest.mark.parametrize(
    "time", ["01/02/26", "31/05/26", "31.05.26", "01/02/2026", "01-02-2026", "yesterday", "0", "46173", "infinity", " "]
)
def test_a_doubtful_time_is_rejected_by_name(site, caplog, time):
    site.write("a.csv", HEADER + rows([1], time=time))
    assert site.pull().rejected() == {"bad_timestamp": 1}
    assert "set timestamp_format" in caplog.text


def test_a_zone_abbreviation_is_not_guessed(site, caplog):
    site.write("a.csv", HEADER + rows([1], time="2026-05-31 23:30:00 BST"))
    assert site.pull().rejected() == {"bad_timestamp": 1}
    assert "ends in BST, which is no offset; set timezone" in caplog.text
    site.configure(source={"path": "data", "timestamp_format": "%Y-%m-%d %H:%M:%S BST", "timezone": "Europe/London"})
    assert site.pull()("newest_outcome_timestamp_seconds") == NOW - 5400


def test_a_file_that_shows_its_date_order_settles_its_own_rows_and_no_other_files(site, caplog):
    site.write("europe.csv", HEADER + rows([1], time="04/05/2026") + rows([2], time="13/05/2026"))
    site.write("america.csv", HEADER + rows([3], time="05/04/2026") + rows([4], time="05/13/2026"))
    site.write("unclear.csv", HEADER + rows([5], time="05/04/2026") + rows([6], time="05/05/2026"))
    site.write("mixed.csv", HEADER + "".join(rows([t], time=f"{t}/2026") for t in ("13/05", "05/13", "05/06")))
    metrics = site.pull()
    assert (metrics.rows(), metrics.rejected()) == (7, {"bad_timestamp": 2})
    assert 'unclear.csv line 2: timestamp "05/04/2026" does not show which number is the day; set' in caplog.text
    site.restart()
    site.write("europe.csv", rows([7], time="01/06/2026"), append=True)
    assert site.pull(HOUR)("newest_outcome_timestamp_seconds") == NOW


def test_a_label_date_in_a_local_spelling_decides_the_latest_label(site):
    text = f"1,{ago(1)},good,defect,02.06.2026\n1,{ago(1)},good,good,31.05.2026\n"
    site.write("a.csv", "id,timestamp,predicted,actual,labelled_at\n" + text)
    assert site.pull(2 * DAY).cells() == {("defect", "good"): 1}


def test_setting_the_timestamp_format_recovers_the_rejected_rows(site):
    site.write("a.csv", HEADER + rows([1], time="01/05/2026 12:00"))
    site.pull()
    site.configure(source={"path": "data", "timestamp_format": "%d/%m/%Y %H:%M", "timezone": "Europe/Berlin"})
    assert site.pull()("newest_outcome_timestamp_seconds") == parse_time("2026-05-01T10:00Z").timestamp()


@pytest.mark.parametrize(
    ("day", "hours", "end"), [("2026-03-29", 23, "2026-03-29T22:00Z"), ("2025-10-26", 24, "2025-10-26T23:00Z")]
)
def test_a_daylight_saving_change_loses_and_doubles_nothing(site, day, hours, end):
    site.configure(
        source={"path": "data", "timezone": "Europe/Berlin"}, windows=["1h", f"{25 if hours == 24 else 23}h"]
    )
    local = [hour for hour in range(24) if hours == 24 or hour != 2]
    site.write("a.csv", HEADER + "".join(rows([hour], time=f"{day} {hour:02}:30") for hour in local))
    metrics = site.pull(parse_time(end).timestamp() - NOW)
    assert (metrics.rows(window="1h"), metrics.rows(window=f"{25 if hours == 24 else 23}h")) == (1, hours)


def test_bad_counts_and_weights_are_rejected_but_a_bad_score_or_segment_costs_nothing(site):
    site.configure(columns={"count": "n", "weight": "w"}, segments=["line"])
    good = ["2;1;high;", "3.0;0,5;nan;NULL"]
    bad = ["1.5;1;0;a", "-1;1;0;a", ";1;0;a", "1,000;1;0;a", "1;-2;0;a", "1;inf;0;a", "1;;0;a", "1;1,000;0;a"]
    site.write(
        "a.csv",
        "timestamp;predicted;actual;n;w;score;line\n" + "".join(f"{ago(1)};good;good;{row}\n" for row in good + bad),
    )
    metrics = site.pull()
    assert metrics.rejected() == {"bad_count": 4, "bad_weight": 4}
    assert metrics.rows() == metrics.rows(segment="line=(none)", window="7d") == 5


def test_where_keeps_only_this_models_rows_and_judges_no_others(site):
    site.configure(where={"version": [2, "beta"]})
    text = f"1,{ago(1)},good,good,2.0\n1,{ago(2)},other,class,1\n2,{ago(1)},good,good,Beta\n3,never,good,good,\n"
    site.write("a.csv", "id,timestamp,predicted,actual,version\n" + text)
    metrics = site.pull()
    assert (metrics.rows(), metrics.rejected()) == (2, {})


def by_line(time, **sizes):
    text = "".join(f"{time},good,good,{line}\n" * size for line, size in sizes.items())
    return "timestamp,predicted,actual,line\n" + text


def segments(metrics):
    return {s.labels["segment"]: s.value for s in metrics.all("mature_outcomes", window="7d", label="good")}


def test_segments_past_the_limit_are_pooled_and_idle_ones_free_their_place(site):
    site.configure(segments=["line"], max_segments=2)
    site.write("1.csv", by_line(ago(1), a=1, b=5, c=4, d=2))
    assert segments(site.pull()) == {"all": 12, "line=b": 5, "line=c": 4, "line=(other)": 3}
    site.write("2.csv", by_line(ago(days=-20), b=1, d=9))
    assert segments(site.pull(20 * DAY + HOUR)) == {"all": 10, "line=b": 1, "line=(other)": 9}
    site.write("3.csv", by_line(ago(days=-40), d=3))
    metrics = site.pull(20 * DAY)
    assert segments(metrics) == {"all": 3, "line=d": 3}
    assert metrics("recall_ratio", segment="line=b", window="7d", label="good") is None


def test_awkward_text_stays_text(site):
    column, value = "li\"ne'); --", "x'\"\\{}\x1b[2J"
    site.configure(segments=[column], classes=["it's", 'b"d'])
    site.write("a.csv", f'timestamp,predicted,actual,"li""ne\'); --"\n{ago(1)},it\'s,"b""d","x\'""\\{{}}\x1b[2J"\n')
    assert site.pull().cells(segment=f"{column}={value}", window="7d") == {('b"d', "it's"): 1}

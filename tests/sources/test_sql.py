import sys
from uuid import uuid4

import pytest

from monitor import check
from monitor.config.load import load_config
from monitor.counting.ledger import Ledger
from monitor.cycle import Clock
from monitor.policy import build_policy
from monitor.sources.sql import generic, postgres
from monitor.spelling import DAY, MINUTE
from tests.support.databases import ENCODED, MYSQL_HOME, PASSWORD
from tests.support.feeds import LABELS, OUTCOMES, outcome
from tests.support.site import NOW, ago

every_database = pytest.mark.parametrize("kind", ["sqlite", "postgres", "psycopg", "mariadb"])
#: So that only the cursor can find a row.
NO_RESCAN = {"rescan": "52w"}


@pytest.fixture
def fetched(monkeypatch):
    """The size of each batch that came from the database."""
    sizes, add = [], Ledger.add

    def counting(ledger, source, batch, *rest):
        sizes.extend([batch.size] if batch.size else [])
        return add(ledger, source, batch, *rest)

    monkeypatch.setattr(Ledger, "add", counting)
    return sizes


@pytest.fixture
def small_batches(monkeypatch):
    monkeypatch.setattr(generic, "_BATCH_ROWS", 4)
    monkeypatch.setattr(generic, "_SQLITE_BATCH_ROWS", 4)
    monkeypatch.setattr(postgres, "_BATCH_BYTES", 120)


def stamped(id, seconds, actual="good"):
    return *outcome(id, actual=actual, seconds=DAY), ago(seconds=seconds) if seconds is not None else None


@every_database
def test_ties_late_commits_and_updates_are_read_and_old_rows_are_not(site, make, kind, fetched):
    table = make(kind, (*OUTCOMES, "updated_at"))
    site.configure(source=table.source | {"cursor": "updated_at"} | NO_RESCAN)
    table.add([stamped(n, 7200, None) for n in range(20)] + [stamped("last", 60), stamped("future", -400 * DAY)])
    assert site.pull().rows() == 22
    table.add([stamped("tie", 60), stamped("late", 9 * MINUTE), stamped("unstamped", None)])
    now = ago().removesuffix("Z") if kind == "mariadb" else ago()
    table.execute(f"UPDATE {{}} SET actual = 'defect', updated_at = '{now}' WHERE id = '0'")
    site.restart()
    assert site.pull(60).cells() == {("good", "good"): 5, ("defect", "good"): 1, ("(unlabelled)", "good"): 19}
    assert fetched == [22, 6]


@every_database
def test_a_label_changed_in_place_and_back_is_found_with_no_cursor_that_moves(site, make, kind):
    table = make(kind)
    site.configure(source=table.source)
    table.add([outcome("old", actual=None, seconds=DAY), outcome("new")])
    site.pull()
    for label in ("defect", "good", "defect"):
        table.execute(f"UPDATE {{}} SET actual = '{label}' WHERE id = 'old'")
        assert site.pull(60).cells().get(("defect", "good"), 0) == (label == "defect")


@every_database
def test_a_serial_cursor_waits_out_the_overlap_before_it_moves(site, make, kind, fetched):
    table = make(kind, types={"id": "integer"})
    site.configure(source=table.source | {"cursor": "id"} | NO_RESCAN)

    def pull(*ids, after):
        if ids:
            table.add([(id, *outcome(id)[1:]) for id in ids])
        return site.pull(after).rows()

    assert [pull(1, 2, after=0), pull(9, after=11 * MINUTE), pull(3, after=9 * MINUTE)] == [2, 3, 4]
    assert [pull(after=2 * MINUTE), pull(10, after=60), fetched[-1]] == [4, 5, 2]


@every_database
def test_a_backfill_comes_in_batches_and_goes_on_where_it_broke_off(
    site, make, kind, small_batches, fetched, monkeypatch
):
    table = make(kind)
    site.configure(source=table.source)
    table.add([outcome(n, seconds=DAY - n // 3) for n in range(24)])
    add, failed = Ledger.add, []

    def failing(ledger, *arguments):
        if sum(fetched) >= 12 and not failed:
            failed.append(True)
            raise OSError(28, "No space left on device")
        return add(ledger, *arguments)

    with monkeypatch.context() as patch:
        patch.setattr(Ledger, "add", failing)
        assert site.pull()("source_up") == 0
    site.restart()
    metrics = site.pull(60)
    assert (metrics.rows(), metrics("rows_read_total")) == (24, 24)
    assert max(fetched) <= 5
    assert sum(fetched) <= 27


@pytest.mark.parametrize("kind", ["postgres", "psycopg"])
def test_a_statement_that_fails_half_way_keeps_what_it_read(site, make, kind, small_batches):
    table = make(kind)
    table.add([outcome(n, seconds=DAY - n, line="0" if n == 20 else "1") for n in range(24)])
    table.execute("CREATE INDEX ON {} (timestamp); ALTER DATABASE postgres SET enable_sort = off")
    query = f"SELECT *, 1 / line::int AS score FROM {table.name}"
    site.configure(source=table.source | {"table": None, "query": query})
    metrics = site.pull()
    table.execute("UPDATE {} SET line = '1'; ALTER DATABASE postgres RESET enable_sort")
    assert (metrics("source_up"), 12 <= metrics.rows() <= 20) == (0, True)
    assert "division by zero" in site.faults[0]
    assert site.pull(60)("rows_read_total") == 24


def test_sqlite_failing_half_way_is_named_and_keeps_what_it_read(site, make, small_batches):
    table = make("sqlite")
    table.add([outcome(n, seconds=DAY - n, line="{" if n == 20 else "1") for n in range(24)])
    table.execute("CREATE INDEX by_time ON {} (timestamp)")
    query = f"SELECT *, json(line) AS score FROM {table.name}"
    site.configure(source=table.source | {"table": None, "query": query})
    assert 12 <= site.pull().rows() <= 20
    assert "malformed JSON; check the database" in site.faults[0]


def test_a_row_read_again_does_not_undo_a_label_from_the_other_source(site, make):
    table, labels = make("sqlite"), make("files", LABELS[:2])
    site.configure(source=table.source, labels={"source": labels.source}, retention="5d")
    table.add([outcome(1)])
    labels.add([(1, "defect")])
    for after in (0, 60, 4 * DAY, 4 * DAY, 20 * DAY):
        metrics = site.pull(after)
        assert (metrics.cells(), metrics.rejected()) == ({("defect", "good"): 1}, {})


@every_database
def test_a_query_reaches_the_database_as_it_was_written(site, make, kind):
    table = make(kind)
    table.add([outcome(1, line="a:b 5%"), outcome(2)])
    quote = "`" if kind == "mariadb" else '"'
    query = f"""SELECT id, timestamp, predicted AS {quote}It's 100% :said{quote}, actual FROM {table.name}
        WHERE line LIKE 'a:b%' -- one line
        ;"""
    site.configure(source=table.source | {"table": None, "query": query}, columns={"predicted": "it's 100% :said"})
    assert (site.pull().rows(), site.pull(0).rows(), site.faults) == (1, 1, [])


@pytest.mark.parametrize("kind", ["postgres", "psycopg", "mariadb"])
def test_a_query_cannot_write_and_cannot_run_for_ever(site, make, kind):
    table = make(kind)
    table.add([outcome(1)])
    if is_mysql := kind == "mariadb" and MYSQL_HOME:
        table.execute("CREATE TABLE {}_numbers (n int)")
        table.execute("CREATE FUNCTION {}_next() RETURNS int BEGIN INSERT INTO {}_numbers VALUES (1); RETURN 1; END")
        number = f"{table.name}_next()"
    else:
        table.execute("CREATE SEQUENCE {}_numbers")
        number = f"nextval({table.name}_numbers)" if kind == "mariadb" else f"nextval('{table.name}_numbers')"
    site.configure(source=table.source | {"table": None, "query": f"SELECT t.*, {number} AS score FROM {table.name} t"})
    assert site.pull()("source_up") == 0
    assert "read only" in site.faults[0].lower().replace("-", " ")
    limit = "@@max_statement_time" if kind == "mariadb" else "current_setting('statement_timeout')"
    limit = "@@max_execution_time * 1e-3" if is_mysql else limit
    query = f"SELECT t.*, {limit} AS limit_set FROM {table.name} t"
    site.configure(source=table.source | {"table": None, "query": query, "timeout": "7s"}, segments=["limit_set"])
    [segment] = {s.labels["segment"] for s in site.pull().all("outcomes")} - {"all"}
    assert segment in ("limit_set=7001ms", "limit_set=7.001")


def test_sqlite_is_neither_created_nor_left_running(site, make):
    table = make("sqlite")
    site.configure(source=table.source | {"url": "sqlite:///typo.db"})
    assert site.pull()("source_up") == 0
    assert not (site.folder / "typo.db").exists()
    endless = (
        "WITH RECURSIVE n(id) AS (SELECT 1 UNION ALL SELECT id + 1 FROM n) SELECT *, 1 timestamp, 1 predicted FROM n"
    )
    site.configure(source=table.source | {"table": None, "query": endless, "timeout": "0.2s"})
    site.pull()
    config = site._cycle.model.source
    with pytest.raises(generic.DatabaseFault, match="interrupted"), generic.generic_session(config) as session:
        list(session.read(config, ["id"], "id", None, None))


@pytest.mark.parametrize("kind", ["postgres", "psycopg"])
def test_postgres_types_mean_what_they_do_in_a_file(site, make, kind):
    types = {"id": "uuid", "timestamp": "timestamp", "predicted": "boolean", "actual": "numeric", "line": "jsonb"}
    table, labels, id = make(kind, types=types), make("files", LABELS[:2]), uuid4()
    table.execute(f"""INSERT INTO {{}} VALUES ('{id}', '2026-06-01 07:30', true, NULL, '1'),
        ('{uuid4()}', '2026-06-01 07:00', false, 0.00, '2'), (NULL, '2026-06-01 07:00', false, 0, '2')""")
    labels.add([(id, 1)])
    site.configure(classes=[0, 1], source=table.source | {"timezone": "Asia/Tokyo"}, labels={"source": labels.source})
    metrics = site.pull()
    assert (metrics.cells(), metrics.rejected()) == ({("1", "1"): 1, ("0", "0"): 1}, {"missing_id": 1})
    assert metrics("newest_outcome_timestamp_seconds") == NOW - 5400


def test_an_infinite_time_costs_only_its_own_row(site, make):
    table = make("postgres")
    table.add([outcome(1)])
    table.execute("INSERT INTO {} VALUES ('2', 'infinity', 'good', 'good', 'a')")
    site.configure(source=table.source)
    assert (site.pull().rows(), site.pull(60).rejected()) == (1, {"bad_timestamp": 1})


def test_a_mariadb_timestamp_is_an_instant_whatever_the_timezone_setting(site, make):
    table = make("mariadb", types={"predicted": "bit(1)", "actual": "tinyint"})
    table.add([outcome(1, 1, 1)])
    site.configure(classes=[0, 1], source=table.source | {"timezone": "Asia/Tokyo"})
    metrics = site.pull()
    assert (metrics.cells(), metrics("newest_outcome_timestamp_seconds")) == ({("1", "1"): 1}, NOW - 3600)


def test_a_mariadb_datetime_is_a_cursor_in_the_configured_zone(site, make, fetched):
    table = make("mariadb", types={"timestamp": "datetime(6)"})
    site.configure(source=table.source | {"timezone": "Asia/Tokyo"} | NO_RESCAN)
    for rows in ([(1, "07:00"), (2, "08:00")], [(3, "07:55"), (4, "08:30")]):
        for id, time in rows:
            table.execute(f"INSERT INTO {{}} VALUES ({id}, '2026-06-01 {time}', 'good', 'good', 'a')")
        metrics = site.pull()
    assert (metrics.rows(), metrics("newest_outcome_timestamp_seconds"), fetched) == (4, NOW - 1800, [2, 3])


def test_mariadb_bits_are_numbers_and_binary_ids_stay_apart(site, make):
    table = make("mariadb", types={"id": "binary(2)", "predicted": "bit(2)", "actual": "bit(16)"})
    ids = [b"\xff\0", b"\xfe\0", b"\0\1", b"\1\0"]
    table.add([(id, *outcome(0, 2, actual)[1:]) for id, actual in zip(ids, (0, 1, 2, None), strict=True)])
    site.configure(classes=[0, 1, 2], source=table.source)
    assert site.pull().cells() == {(actual, "2"): 1 for actual in ("0", "1", "2", "(unlabelled)")}


@pytest.mark.parametrize("password", ["pässword", "пароль"])
def test_a_mariadb_password_need_not_be_ascii(site, make, password):
    table = make("mariadb")
    table.execute(f"CREATE USER {{}} IDENTIFIED BY '{password}'")
    table.execute("GRANT SELECT ON test.{} TO {}")
    url = table.source["url"].replace(f"me:{ENCODED}", table.name)
    site.configure(source=table.source | {"url": url, "password": password})
    assert (site.pull()("source_up"), site.faults) == (1, [])


@pytest.mark.parametrize("kind", ["postgres", "mariadb"])
def test_the_password_may_come_from_a_file_and_a_wrong_one_is_not_shown(site, make, kind):
    table = make(kind)
    source = table.source | {"url": table.source["url"].replace(f":{ENCODED}", ""), "password_file": "keys/db"}
    for password, up in ((PASSWORD, 1), ("wr0ng-one", 0)):
        site.write("keys/db", f"{password}\n")
        site.configure(source=source)
        assert site.pull()("source_up") == up
    assert "password" in site.faults[0]
    assert "wr0ng" not in site.faults[0]


def test_a_missing_column_or_table_is_named(site, make):
    table = make("sqlite", OUTCOMES[1:])
    site.configure(source=table.source)
    site.pull()
    assert 'no column "id" among timestamp, predicted, actual, line; give its name under columns' in site.faults[0]
    site.configure(source=table.source | {"table": "gone"})
    site.pull()
    assert site.faults[0].startswith("table gone at sqlite:///my.db: no such table: gone; check")


@pytest.mark.parametrize(
    ("module", "url", "remedy"),
    [
        ("sqlalchemy", "sqlite:///a.db", "pip install '.[sql]'"),
        ("pymysql", "mysql://127.0.0.1:1/a", "pip install '.[sql]'"),
        ("adbc_driver_postgresql.dbapi", "postgresql://127.0.0.1:1/a", "pip install '.[postgres]'"),
    ],
)
def test_a_missing_driver_gives_the_install_command(site, monkeypatch, module, url, remedy):
    monkeypatch.setitem(sys.modules, module, None)
    site.configure(source={"kind": "sql", "url": url, "table": "t"})
    assert site.pull()("source_up") == 0
    assert remedy in site.faults[0]


@pytest.mark.parametrize("kind", ["sqlite", "postgres", "mariadb", "warehouse"])
def test_check_asks_for_no_more_than_its_sample(site, make, kind, monkeypatch):
    monkeypatch.setattr(check, "_SAMPLE_ROWS", 5)
    table = make(kind)
    table.add([outcome(n) for n in range(9)])
    site.configure(source=table.source)
    config = load_config(site.config)
    said = check.check_model(config, config.models[0], build_policy(config.models[0]), Clock(lambda: NOW))
    assert f"Outcomes: read the first 5 rows in table {table.name} at " in " ".join(said)

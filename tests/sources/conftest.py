import sys
from contextlib import ExitStack, closing

import pytest

from monitor.sources.http import pull as http
from monitor.sources.http.client import Timer
from tests.support import databases, feeds, network
from tests.support.databases import ENCODED


@pytest.fixture(scope="session")
def postgres():
    for module in ("adbc_driver_postgresql", "psycopg", "sqlglot"):
        pytest.importorskip(module)
    with databases.postgres() as port:
        yield port


@pytest.fixture(scope="session")
def mariadb():
    pytest.importorskip("pymysql")
    with databases.mariadb() as port:
        yield port


@pytest.fixture(scope="session")
def spark():
    sessions = pytest.importorskip("pyspark.sql.connect.session")
    # For tables this small, compiling costs far more than it saves.
    quick = dict.fromkeys(("driver.extraJavaOptions", "executor.extraJavaOptions"), "-XX:TieredStopAtLevel=1")
    quick |= {"sql.codegen.wholeStage": "false", "sql.adaptive.enabled": "false", "locality.wait": 0}
    with databases.spark(quick) as port:
        session = sessions.SparkSession.builder.remote(f"sc://127.0.0.1:{port}").create()
        yield port, session
        session.stop()


@pytest.fixture(scope="session")
def moto(tmp_path_factory):
    """Yields the port of moto's S3 server, and its log of requests."""
    for module in ("moto", "flask", "s3fs"):
        pytest.importorskip(module)
    port, log = databases.free_port(), tmp_path_factory.mktemp("moto") / "log"
    command = [sys.executable, "-m", "moto.server", "--host", "127.0.0.1", "--port", port]
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("AWS_EC2_METADATA_DISABLED", "true")
        patch.setenv("AWS_MAX_ATTEMPTS", "1")
        for name in ("AWS_CONFIG_FILE", "AWS_SHARED_CREDENTIALS_FILE"):
            patch.setenv(name, str(log.with_name("none")))
        with databases.server(command, log, lambda: databases.listens(port)):
            yield port, log


class FakeTime:
    """Passes only when the source sleeps, or the test says so."""

    def __init__(self):
        self.now, self.sleeps = 0.0, []

    def sleep(self, seconds):
        self.sleeps.append(seconds)
        self.now += seconds


@pytest.fixture
def timer(monkeypatch):
    fake = FakeTime()
    monkeypatch.setattr(http, "TIMER", Timer(lambda: fake.now, fake.sleep))
    return fake


@pytest.fixture
def make(request, site, timer):
    """Makes an empty feed of the named kind."""
    stack, get = ExitStack(), request.getfixturevalue
    relays = {}

    def relay(port):
        if port not in relays:
            relays[port] = stack.enter_context(network.relay(port))
        return relays[port]

    def table(columns, own, scheme, port, path, **options):
        sa = pytest.importorskip("sqlalchemy")
        engine = sa.create_engine(own.format(f"me:{ENCODED}@127.0.0.1:{port}/{path}"), poolclass=sa.NullPool)
        url = f"{scheme}://me:{ENCODED}@127.0.0.1:{relay(port).port}/{path}"
        return feeds.Table(columns, relay(port), engine, url, **options)

    def feed(kind, columns=feeds.OUTCOMES, **options):
        match kind:
            case "files":
                return feeds.Folder(columns, site)
            case "s3":
                port, keys = get("moto")[0], {"aws_access_key_id": "dummy", "aws_secret_access_key": "dummy"}
                boto = pytest.importorskip("boto3")
                client = boto.client("s3", "us-east-1", endpoint_url=f"http://127.0.0.1:{port}", **keys)
                return feeds.Bucket(columns, relay(port), stack.enter_context(closing(client)))
            case "http":
                server = stack.enter_context(network.api())
                return feeds.Api(columns, relay(server.port), server)
            case "sqlite":
                sa = pytest.importorskip("sqlalchemy")
                engine = sa.create_engine(f"sqlite:///{site.folder}/my.db", poolclass=sa.NullPool)
                return feeds.Table(columns, None, engine, "sqlite:///my.db", **options)
            case "mariadb":
                own = "mysql+pymysql://{}?init_command=SET time_zone='%2B00:00'"
                return table(columns, own, "mysql", get("mariadb"), "test", **options)
            case "spark":
                port, session = get("spark")
                return feeds.SparkTable(columns, relay(port), session, **options)
        scheme = "postgresql+psycopg" if kind == "psycopg" else "postgresql"
        options["kind"] = "warehouse" if kind == "warehouse" else "sql"
        return table(columns, "postgresql+psycopg://{}", scheme, get("postgres"), "postgres", **options)

    with stack:
        yield feed

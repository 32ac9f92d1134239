"""Real database servers on loopback, each with a password and a time zone that is not UTC."""

import os
import pwd
import shutil
import signal
import socket
import subprocess
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest

from tests.support.programs import eventually, free_address

#: If it names an installation of MySQL, that stands in for MariaDB.
MYSQL_HOME = os.environ.get("PRIORWATCH_MYSQL_HOME")
PASSWORD = "s3cr3t/p@ss"
ENCODED = "s3cr3t%2Fp%40ss"


def _find(name, *folders):
    path = os.pathsep.join([os.environ["PATH"], *map(str, folders)])
    return shutil.which(name, path=path) or pytest.skip(f"{name} is not installed")


def listens(port):
    with suppress(OSError), socket.create_connection(("127.0.0.1", port)):
        return True
    return False


def free_port():
    return int(free_address().rpartition(":")[2])


@contextmanager
def _folder():
    """PostgreSQL refuses to run as root. Yields a folder, and the options that run a program as its owner."""
    with TemporaryDirectory(prefix="priorwatch-db-") as name:
        options = {"cwd": name}
        if os.geteuid() == 0:
            nobody = pwd.getpwnam("nobody")
            os.chown(name, nobody.pw_uid, nobody.pw_gid)
            options |= {"user": nobody.pw_uid, "group": nobody.pw_gid}
        yield Path(name), options


@contextmanager
def server(command, log, ready, stop=signal.SIGTERM, patience=60, **options):
    with (
        log.open("ab") as out,
        subprocess.Popen(list(map(str, command)), stdout=out, stderr=out, process_group=0, **options) as process,
    ):
        try:
            eventually(lambda: process.poll() is not None or ready(), patience)
            assert process.poll() is None, log.read_text()
            yield
        finally:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, stop)


@contextmanager
def postgres():
    """Yields the port. The user is `me` and the database `postgres`."""
    programs = Path(_find("initdb", *sorted(Path("/usr/lib/postgresql").glob("*/bin")))).resolve().parent
    port = free_port()
    with _folder() as (folder, options):
        (folder / "password").write_text(PASSWORD)
        flags = ["--username=me", "--auth=md5", "--pwfile=password", "--no-sync", "--encoding=UTF8", "--no-locale"]
        subprocess.run([programs / "initdb", *flags, "data"], check=True, capture_output=True, **options)
        settings = [f"--port={port}", "--listen_addresses=127.0.0.1", "--unix_socket_directories=", "--fsync=off"]
        command = [programs / "postgres", "-D", "data", *settings, "--timezone=Asia/Kolkata"]
        log = folder / "log"
        with server(command, log, lambda: "ready to accept" in log.read_text(), signal.SIGQUIT, **options):
            yield port


@contextmanager
def mariadb():
    """Yields the port. The user is `me` and the database `test`."""
    if MYSQL_HOME:
        install = program = f"{MYSQL_HOME}/bin/mysqld"
        # With no TLS, its default login takes the harder way.
        flags, own = ["--initialize-insecure"], ["--mysqlx=OFF", "--tls-version=", "--skip-log-bin"]
    else:
        install, program = _find("mariadb-install-db"), _find("mariadbd", "/usr/sbin")
        flags, own = ["--skip-test-db", "--innodb-log-file-size=4M"], ["--innodb-log-file-size=4M"]
    port = free_port()
    with _folder() as (folder, options):
        shared = ["--no-defaults", f"--datadir={folder}/data"]
        subprocess.run([install, *shared, *flags], check=True, capture_output=True, **options)
        (folder / "init.sql").write_text(
            "CREATE DATABASE test CHARACTER SET utf8mb4;\n"
            f"CREATE USER me@'%' IDENTIFIED BY '{PASSWORD}';\nGRANT ALL ON *.* TO me@'%' WITH GRANT OPTION;\n"
        )
        settings = [f"--port={port}", "--bind-address=127.0.0.1", f"--socket={folder}/socket", "--skip-name-resolve"]
        command = [program, *shared, *own, *settings, f"--init-file={folder}/init.sql", "--default-time-zone=+05:30"]
        log = folder / "log"
        with server(command, log, lambda: "ready for connections" in log.read_text(), signal.SIGKILL, **options):
            yield port


@contextmanager
def spark(tuning=()):
    """A Spark Connect server with two executor processes. Yields the port."""
    if not (home := os.environ.get("PRIORWATCH_SPARK_HOME")):
        pytest.skip("PRIORWATCH_SPARK_HOME does not name a Spark installation")
    _find("java")
    port = free_port()
    with TemporaryDirectory(prefix="priorwatch-spark-") as name:
        settings = {
            "connect.grpc.binding.port": port,
            "connect.grpc.binding.address": "127.0.0.1",
            "driver.host": "127.0.0.1",
            "driver.bindAddress": "127.0.0.1",
            "ui.enabled": "false",
            "sql.shuffle.partitions": 2,
            "sql.session.timeZone": "America/New_York",
            "sql.warehouse.dir": f"{name}/tables",
            "scheduler.minRegisteredResourcesRatio": 1,
            "cores.max": 2,
            **dict(tuning),
        }
        command = [f"{home}/bin/spark-submit", "--master", "local-cluster[2,1,1024]"]
        command += [word for key, value in settings.items() for word in ("--conf", f"spark.{key}={value}")]
        command += ["--class", "org.apache.spark.sql.connect.service.SparkConnectServer", "spark-internal"]
        environment = {"SPARK_HOME": home, "SPARK_LOCAL_IP": "127.0.0.1", "SPARK_SCALA_VERSION": "2.13"}
        options = {"cwd": name, "env": os.environ | environment | {"SPARK_LOCAL_DIRS": name}}
        with server(command, Path(name) / "log", lambda: listens(port), signal.SIGKILL, 180, **options):
            yield port

"""The running daemon: its cycles, and a scrape while it loads."""

import json
import shutil
import socket
import statistics
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

import httpx

from benchmarks.speed import data
from benchmarks.speed.processes import ENVIRONMENT, PRIORWATCH, Bench, timed

_STOCK = """
import sys, time
from prometheus_client import CollectorRegistry, start_http_server
from prometheus_client.parser import text_string_to_metric_families

class Collector:
    families = list(text_string_to_metric_families(open(sys.argv[2]).read()))
    def collect(self):
        return self.families

registry = CollectorRegistry()
registry.register(Collector())
start_http_server(int(sys.argv[1]), "127.0.0.1", registry)
time.sleep(3600)
"""


def _cycles(bench: Bench, *arguments: object) -> dict[str, float]:
    job, *sizes = arguments
    return json.loads(timed([sys.executable, "-m", "benchmarks.speed.cycles", job, bench.folder, *sizes]).output)


def cycle(bench: Bench) -> None:
    file = bench.file(10_000_000)
    theirs = statistics.median(
        float(bench.rival("nannyml", file, "--again").output.split()[0]) for _ in range(bench.runs)
    )
    print(f"NannyML calculates 10,000,000 rows again in {theirs:.2f} CPU s")
    for name, seconds in _cycles(bench, "late", 10_000_000).items():
        print(f"{name}: {seconds:.3f} CPU s, {theirs / seconds:.0f}×")


def idle(bench: Bench) -> None:
    seconds = _cycles(bench, "idle", 1_000_000)["idle"]
    print(f"10,000 files already read: {seconds:.2f} CPU s, {seconds / 60:.1%} of a core at the default interval")


def fleet(bench: Bench) -> None:
    found = _cycles(bench, "fleet", 1_000_000)
    print(
        f"50 models of 100 segments, {found['series']:,} series: a cycle takes {found['cycle']:.1f} s "
        f"({found['cpu']:.1f} CPU s), the first {found['first cycle']:.0f} s; {found['megabytes']:,.0f} MB at most"
    )


@contextmanager
def serving(command: list[object], probe_path: str = "/-/ready") -> Iterator[str]:
    """`{port}` in the command becomes a free one."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    words = [str(word).replace("{port}", str(port)) for word in command]
    with subprocess.Popen(words, env=ENVIRONMENT, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        try:
            while process.poll() is None:
                with suppress(httpx.TransportError):
                    if httpx.get(f"http://127.0.0.1:{port}{probe_path}", trust_env=False, timeout=60).is_success:
                        break
                time.sleep(0.2)
            yield f"http://127.0.0.1:{port}"
        finally:
            process.terminate()


def scrape(bench: Bench) -> None:
    """The two are scraped in turns, as Prometheus would, with gzip, while the daemon loads another model's rows."""
    work, large = bench.folder / "scrape", bench.file(10_000_000, "csv")
    shutil.rmtree(work, ignore_errors=True)
    history = data.write(data.outcomes(300_000, time.time() - data.SECONDS, segments=100), work / "history.parquet")
    (work / "large").mkdir()
    models = [data.model(history, f"m{n}") for n in range(19)] + [data.model(work / "large", "large")]
    config = data.config(work, *models, interval="5s")
    with serving([*PRIORWATCH, "run", "--config", config, "--listen", "127.0.0.1:{port}"]) as ours:
        ours += "/metrics"
        client = httpx.Client(trust_env=False, timeout=60)
        (work / "page").write_text(page := client.get(ours).text)
        with serving([sys.executable, "-c", _STOCK, "{port}", work / "page"]) as stock:
            (work / "large/rows.csv").symlink_to(large)
            time.sleep(6)
            seconds: dict[str, list[float]] = {ours: [], stock: []}
            for url in [ours, ours, ours, stock] * 5:
                started = time.perf_counter()
                with client.stream("GET", url) as reply:
                    sum(map(len, reply.iter_raw()))
                seconds[url].append(time.perf_counter() - started)
            assert 'rows_read_total{model="large"}' not in client.get(ours).text, "the load ended too soon"
    mine, theirs = (statistics.median(seconds[url]) for url in (ours, stock))
    print(f"{page.count('priorwatch_'):,} series: {mine:.3f} s; a stock collector {theirs:.2f} s, {theirs / mine:.0f}×")

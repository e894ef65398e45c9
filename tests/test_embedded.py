"""The embedded engine's process, and when it is chosen."""

import json
import os
import socket
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest
from helpers import DATA, contents_of, own_environment, run

from commintent_spark import UserError
from commintent_spark.engine import sessions
from commintent_spark.engine.sail_process import Server
from commintent_spark.engine.sessions import Workload, choose_engine
from commintent_spark.engine.workers import Pool
from commintent_spark.errors import EngineError
from commintent_spark.settings.overrides import as_settings

RECOMMEND = ("recommend", DATA / "posts.jsonl", "--method", "popular", "--out")
CRASH_WHILE_RANKING = """
import ctypes
from commintent_spark import cli
from commintent_spark.contacts import ranking
ranking.top_lists = lambda *_: ctypes.string_at(0)
cli.run()
"""
INTRUDE = """
import socket, tempfile
from commintent_spark.engine import sail_server

class Watched(sail_server.SparkConnectServer):
    def start(self):
        super().start()
        self.intruder = socket.create_connection(self.listening_address)

sail_server.SparkConnectServer = Watched
with tempfile.TemporaryDirectory() as folder:
    sail_server.serve(socket.socket(), socket.create_server(f"{folder}/none", family=socket.AF_UNIX))
"""
FACTORISE_ON_TWO_THREADS = """
import commintent_spark as ci

def factorise(batches):
    import numpy, scipy.linalg, threadpoolctl
    with threadpoolctl.threadpool_limits(2):
        scipy.linalg.lu(numpy.random.rand(7_000, 74), permute_l=True)
    return batches

print(ci.start_embedded().range(1, numPartitions=1).mapInArrow(factorise, "id long").count())
"""
WAIT = "import sys, commintent_spark as ci; print(ci.start_embedded().server.process.pid, flush=True); sys.stdin.read()"
SMALL, LARGE = Workload(1e6), Workload(1e12)


def test_without_java_a_command_names_its_engine_first_and_a_crash_leaves_its_output_whole(tmp_path):
    archive, out, temporary = tmp_path / "in", tmp_path / "out [1] #%", tmp_path / "tmp é"
    for folder in (archive, temporary):
        folder.mkdir()
    (archive / "posts.jsonl").write_bytes((DATA / "posts.jsonl").read_bytes())
    (archive / "other.json").write_text("{}")
    words, variables = ("recommend", archive, *RECOMMEND[2:], out), {"PATH": "", "TMPDIR": str(temporary)}
    result = run(sys.executable, "-m", "commintent_spark", *words, JAVA_HOME=str(tmp_path), **variables)
    first, second, *_ = result.stderr.splitlines()
    assert (result.returncode, first, second[:8]) == (0, "Running on the embedded engine (Sail)", "Not read")
    assert json.loads((out / "run.json").read_text())["engine"] == "embedded"

    before = contents_of(out)
    result = run(sys.executable, "-c", CRASH_WHILE_RANKING, *words, "--quiet", **variables)
    assert (result.returncode, contents_of(out), list(temporary.iterdir())) == (1, before, [])
    assert result.stderr.splitlines()[-1].startswith("commintent: The embedded engine stopped (Segmentation fault).")


def test_nobody_else_can_connect_once_it_has_started():
    server = Server()
    try:
        server.serve()
        [connection] = [
            each
            for each in psutil.Process(server.process.pid).net_connections("inet")
            if each.laddr == server.connection.getpeername()
        ]
        assert connection.raddr == server.connection.getsockname()
        with pytest.raises(ConnectionRefusedError):
            socket.create_connection(server.connection.getpeername())
    finally:
        server.stop()


def test_it_stops_if_someone_else_connected_first():
    assert run(sys.executable, "-c", INTRUDE).returncode == 77


def test_a_task_has_the_stack_that_openblas_needs():
    assert run(sys.executable, "-c", FACTORISE_ON_TWO_THREADS).stdout == "1\n"


def test_it_ends_with_a_parent_that_is_killed(tmp_path):
    streams = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", WAIT], env=own_environment(TMPDIR=str(tmp_path)), **streams) as parent:
        engine = psutil.Process(int(parent.stdout.readline()))
        parent.kill()
    _, alive = psutil.wait_procs([engine], 20)
    assert [each for each in alive if each.status() != psutil.STATUS_ZOMBIE] == []


@pytest.fixture
def no_session(monkeypatch):
    monkeypatch.setattr(sessions, "_active", lambda: None)
    for name in ("SPARK_CONNECT_MODE_ENABLED", "SPARK_REMOTE", "PYSPARK_GATEWAY_PORT"):
        monkeypatch.delenv(name, raising=False)


@pytest.mark.parametrize(
    ("settings", "workload", "has_java", "variable", "expected"),
    [
        ({}, SMALL, True, None, "embedded"),
        ({}, LARGE, True, None, "spark"),
        ({}, LARGE, False, None, "embedded"),
        ({}, Workload(600e6), True, None, "spark"),
        ({}, Workload(400e6), True, None, "embedded"),
        ({}, Workload(1, reads_a_catalog=True), False, None, "spark"),
        ({"output.catalog": "a"}, SMALL, False, None, "spark"),
        ({"spark.master": "local"}, SMALL, True, None, "spark"),
        ({"spark.remote": "sc://localhost"}, SMALL, True, None, "connect"),
        ({}, SMALL, True, "SPARK_REMOTE", "connect"),
        ({}, SMALL, True, "PYSPARK_GATEWAY_PORT", "spark"),
        ({"engine.kind": "spark"}, SMALL, True, None, "spark"),
        ({"engine.kind": "embedded"}, LARGE, True, None, "embedded"),
    ],
)
def test_the_choice_of_engine(no_session, monkeypatch, settings, workload, has_java, variable, expected):
    monkeypatch.setattr(sessions, "_has_java", lambda: has_java)
    monkeypatch.setattr(sessions, "local_cores", lambda: 2)
    if variable:
        monkeypatch.setenv(variable, "1")
    assert choose_engine(as_settings(settings), workload) == expected


@pytest.mark.parametrize(
    ("more", "message"),
    [
        ({"spark.master": "local"}, "would ignore spark.master"),
        ({"output.catalog": "a"}, "no catalog"),
        ({"spark.remote": "x"}, "has been given a session"),
    ],
)
def test_what_the_embedded_engine_would_lose_is_refused(no_session, more, message):
    with pytest.raises(UserError, match=message):
        choose_engine(as_settings({"engine.kind": "embedded"} | more), SMALL)


def test_with_a_pyspark_that_sail_refuses_auto_is_classic(no_session, monkeypatch):
    monkeypatch.setattr(sessions, "version", lambda _: "4.3.0")
    assert choose_engine(as_settings({}), SMALL) == "spark"
    with pytest.raises(UserError, match=r"needs PySpark 4\.2"):
        choose_engine(as_settings({"engine.kind": "embedded"}), SMALL)


def test_tasks_that_wait_get_another_interpreter_which_is_replaced_if_it_dies():
    pool, is_done = Pool(2), threading.Event()
    with ThreadPoolExecutor(1) as threads:
        is_busy = threading.Event()
        threads.submit(pool.run, lambda: is_busy.set() or is_done.wait())
        is_busy.wait()
        try:
            first = pool.run(os.getpid)
            with pytest.raises(ZeroDivisionError):
                pool.run(lambda: print("noise") or 1 / 0)
            assert pool.run(os.getpid) == first != os.getpid()
            with pytest.raises(EngineError, match="ended with status -9"):
                pool.run(lambda: os.kill(os.getpid(), 9))
            assert pool.run(os.getpid) not in (first, os.getpid())
        finally:
            is_done.set()


def test_a_job_that_never_waits_starts_no_other_interpreter():
    pool = Pool(2)
    assert [pool.run(os.getpid) for _ in range(3)] == [os.getpid()] * 3

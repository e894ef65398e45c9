"""A standalone cluster and a Spark Connect server on loopback, started from the installed PySpark."""

import os
import shutil
import socket
import subprocess
import sys
import sysconfig
import tarfile
import time
import venv
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import psutil
import pyspark

ROOT = Path(__file__).parents[1]
SPARK_HOME = Path(pyspark.__file__).parent
HOST = "127.0.0.1"
# Idle daemons and short jobs end before the JVM's slower compiler has paid for itself.
QUICK_JVM = "-XX:+UseSerialGC -XX:TieredStopAtLevel=1 -XX:ReservedCodeCacheSize=256m"
OURS = ("PYSPARK_", "PYTHON", "SPARK_CONNECT_")


@dataclass(frozen=True)
class Cluster:
    url: str
    folder: Path
    environment: Path
    """Unpacked, for the driver. Executors get it as the archive beside it."""
    daemons: list[psutil.Popen]

    def submit(self, job: str, *arguments: object, properties: dict[str, str] | None = None) -> psutil.Popen:
        """Start a script of jobs/. Its messages come on stdout."""
        chosen = {
            "spark.pyspark.driver.python": str(self.environment / "bin/python"),
            "spark.pyspark.python": "./environment/bin/python",
            "spark.driver.host": HOST,
            "spark.ui.enabled": "false",
        } | (properties or {})
        command = [
            *(SPARK_HOME / "bin/spark-submit", "--master", self.url),
            *("--properties-file", ROOT / "conf/spark-defaults.conf"),
            *("--archives", f"{self.environment}.tar.gz#environment"),
            *(word for pair in chosen.items() for word in ("--conf", "=".join(pair))),
            *(ROOT / f"jobs/{job}.py", *arguments),
        ]
        with (self.folder / "drivers.log").open("a") as log:
            return _start(command, self.folder, stdout=subprocess.PIPE, stderr=log, text=True)

    def executors(self) -> list[psutil.Process]:
        return [executor for worker in self.daemons[1:] for executor in worker.children()]


def finish(driver: psutil.Popen) -> str:
    """Wait for a job, and return what it printed."""
    printed = driver.communicate()[0]
    if driver.returncode:
        raise RuntimeError(f"The job ended with status {driver.returncode}:\n{printed[-4000:]}")
    return printed


def wait_for_message(driver: psutil.Popen, message: str) -> None:
    if not any(message in line for line in driver.stdout):
        raise RuntimeError(f"The job ended before it said {message!r}")


def kill(process: psutil.Process) -> None:
    """With its children, and without warning."""
    with suppress(psutil.NoSuchProcess):
        for each in [process, *process.children(recursive=True)]:
            with suppress(psutil.NoSuchProcess):
                each.kill()


def light_environment(folder: Path) -> Path:
    """A copy of the package that borrows this Python's libraries, but not its link to the checkout."""
    environment = folder / "environment"
    venv.create(environment, symlinks=True)
    [packages] = environment.glob("lib/*/site-packages")
    (packages / "libraries.pth").write_text(sysconfig.get_path("purelib"))
    shutil.copytree(ROOT / "commintent_spark", packages / "commintent_spark")
    with tarfile.open(f"{environment}.tar.gz", "w:gz", compresslevel=1) as archive:
        archive.add(environment, ".")
    return environment


def free_port() -> int:
    with socket.create_server((HOST, 0)) as server:
        return server.getsockname()[1]


def wait_for_port(port: int, process: psutil.Popen) -> None:
    for _ in range(600):
        with suppress(OSError), socket.create_connection((HOST, port)):
            return
        if process.poll() is not None:
            break
        time.sleep(0.2)
    raise RuntimeError(f"{process.args[:2]} did not start")


@contextmanager
def standalone(folder: Path, environment: Path) -> Iterator[Cluster]:
    port = free_port()
    url, worker = f"spark://{HOST}:{port}", ("worker.Worker", "--cores", 1, "--memory", "6g")
    roles = [("master.Master", "--port", port), *((*worker, "--work-dir", folder / f"worker{n}", url) for n in (1, 2))]
    with ExitStack() as cleanup:
        log, daemons = cleanup.enter_context((folder / "daemons.log").open("w")), []
        for role, *options in roles:
            command = [SPARK_HOME / "bin/spark-class", f"org.apache.spark.deploy.{role}", "--host", HOST]
            command += ["--webui-port", free_port(), *options]
            daemons.append(_start(command, folder, stdout=log, stderr=log))
            cleanup.callback(kill, daemons[-1])
            wait_for_port(port, daemons[0])
        yield Cluster(url, folder, environment, daemons)


@contextmanager
def connect_server(folder: Path, properties: dict[str, str] | None = None) -> Iterator[str]:
    """The URL of a server that has no GraphFrames."""
    port = free_port()
    chosen = {
        "spark.connect.grpc.binding.address": HOST,
        "spark.connect.grpc.binding.port": str(port),
        "spark.sql.shuffle.partitions": "4",
        "spark.ui.enabled": "false",
    } | (properties or {})
    command = [
        *(SPARK_HOME / "bin/spark-submit", "--class", "org.apache.spark.sql.connect.service.SparkConnectServer"),
        *(word for pair in chosen.items() for word in ("--conf", "=".join(pair))),
        "spark-internal",
    ]
    with (folder / "connect.log").open("w") as log:
        server = _start(
            command, folder, {"PYSPARK_PYTHON": sys.executable, "SPARK_DAEMON_MEMORY": "2g"}, stdout=log, stderr=log
        )
    try:
        wait_for_port(port, server)
        yield f"sc://{HOST}:{port}"
    finally:
        kill(server)


def _start(command: list[object], folder: Path, more: dict[str, str] | None = None, **streams: object) -> psutil.Popen:
    """Outside the checkout, and with nothing that leads Python back to it."""
    variables = {name: value for name, value in os.environ.items() if not name.startswith(OURS)} | {
        "SPARK_HOME": str(SPARK_HOME),
        "SPARK_LOCAL_IP": HOST,
        "SPARK_LOCAL_DIRS": str(folder),
        "SPARK_DAEMON_MEMORY": "256m",
        "SPARK_DAEMON_JAVA_OPTS": f"{QUICK_JVM} -Dspark.master.rest.enabled=false",
    }
    return psutil.Popen(list(map(str, command)), cwd=folder, env=variables | (more or {}), **streams)

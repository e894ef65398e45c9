"""Run every script of jobs/ on a standalone cluster, and compare each result with a local run's.

python scripts/check_cluster.py ENVIRONMENT [--s3]

ENVIRONMENT is a virtual environment with ENVIRONMENT.tar.gz beside it, as `make environment` leaves in dist/.
--s3 needs SeaweedFS's `weed` on PATH, and downloads Hadoop's S3 connector (600 MB).
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import chdir, contextmanager
from pathlib import Path

import psutil
from pyarrow.fs import S3FileSystem, copy_files
from results import differences, results_in
from standalone import (
    HOST,
    ROOT,
    SPARK_HOME,
    Cluster,
    finish,
    free_port,
    kill,
    standalone,
    wait_for_message,
    wait_for_port,
)

from commintent_spark import cli, start_spark
from commintent_spark.engine.classic import graphframes_package

DRAFTS = "post_id,author,created_at,text\nd1,user1,2027-01-01,Which valve?\nd2,user9,2027-01-01,Bread recipe\n"
# Later jobs read what the local runs of earlier ones wrote.
JOBS = {
    "generate": ["--posts", "3000", "--users", "200"],
    "ingest": ["local/generate"],
    "recommend": ["local/ingest"],
    "introduce": ["local/ingest", "--set", "introduce.held_out=0.2"],
    "followup": ["local/ingest", "--shown", "local/introduce"],
    "train": ["local/ingest"],
    "suggest": ["local/train", "--drafts", "drafts.csv", "--history", "local/ingest"],
    "route": ["local/train", "--drafts", "drafts.csv", "--history", "local/ingest"],
    "analyze": ["local/ingest"],
    "evaluate": ["contacts", "local/ingest", "--method", "proximity", "--method", "katz"],
    "weekly": ["local/ingest", "--method", "adamic-adar", "--date", "2027-01-04", "--set", "output.catalog=default"],
    "run": ["local/ingest"],
    "demo": [],
}


def are_equal(title: str, first: Path, second: Path) -> bool:
    expected = results_in(first)
    differing = differences(expected, results_in(second))
    print(f"{title}: {len(expected)} results, {len(differing)} differ", *differing, sep="\n  ", flush=True)
    return bool(expected) and not differing


def run_everywhere(cluster: Cluster, job: str) -> bool:
    local, remote, to_catalog = Path("local", job), cluster.folder / "cluster" / job, job == "weekly"
    where = ["--set", f"engine.scratch={cluster.folder}"] if to_catalog else ["--out", remote]
    driver = cluster.submit(
        job, *JOBS[job], *where, properties={"spark.sql.warehouse.dir": str(remote)} if to_catalog else {}
    )
    status = cli.main([job, *JOBS[job], *([] if to_catalog else ["--out", str(local)]), "--quiet"])
    finish(driver)
    return are_equal(job, local, remote) and not status


def kill_an_executor_and_a_driver(cluster: Cluster) -> Iterator[bool]:
    driver = cluster.submit("recommend", *JOBS["recommend"], "--out", "killed")
    wait_for_message(driver, "Shortlisting")
    time.sleep(3)
    kill(cluster.executors()[0])
    finish(driver)
    yield are_equal("after killing an executor", Path("local/recommend"), Path("killed"))

    driver = cluster.submit("recommend", *JOBS["recommend"], "--out", "killed", "--method", "random")
    wait_for_message(driver, "Ranking strangers")
    kill(driver)
    yield are_equal("after killing the driver", Path("local/recommend"), Path("killed"))


@contextmanager
def object_store(folder: Path) -> Iterator[dict[str, str]]:
    """SeaweedFS on loopback. Gives Spark's properties for it, and sets PyArrow's variables."""
    ports = {role: free_port() for role in ("s3", "master", "volume", "filer")}
    options = [
        f"-{role}.port{kind}={free_port() if kind else port}" for role, port in ports.items() for kind in ("", ".grpc")
    ]
    endpoint = f"http://{HOST}:{ports['s3']}"
    os.environ.update(
        AWS_ENDPOINT_URL=endpoint,
        AWS_REGION="us-east-1",
        AWS_ACCESS_KEY_ID="test",
        AWS_SECRET_ACCESS_KEY="test-only",
        AWS_EC2_METADATA_DISABLED="true",
    )
    command = [
        "weed",
        "server",
        "-s3",
        f"-ip={HOST}",
        f"-dir={folder}",
        "-master.volumeSizeLimitMB=64",
        "-volume.max=50",
        "-master.telemetry=false",
    ]
    server = psutil.Popen([*command, *options], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    hadoop = next(SPARK_HOME.glob("jars/hadoop-client-api-*")).stem.rpartition("-")[2]
    connector = {
        "endpoint": endpoint,
        "endpoint.region": os.environ["AWS_REGION"],
        "path.style.access": "true",
        "access.key": os.environ["AWS_ACCESS_KEY_ID"],
        "secret.key": os.environ["AWS_SECRET_ACCESS_KEY"],
        "aws.credentials.provider": "org.apache.hadoop.fs.s3a.SimpleAWSCredentialsProvider",
    }
    try:
        wait_for_port(ports["s3"], server)
        yield (
            {f"spark.hadoop.fs.s3a.{name}": value for name, value in connector.items()}
            | {f"spark.executorEnv.{name}": value for name, value in os.environ.items() if name.startswith("AWS_")}
            | {"spark.jars.packages": f"{graphframes_package()},org.apache.hadoop:hadoop-aws:{hadoop}"}
        )
    finally:
        kill(server)


def use_an_object_store(cluster: Cluster) -> Iterator[bool]:
    with object_store(Path(tempfile.mkdtemp(dir=cluster.folder))) as properties:
        store = S3FileSystem(
            endpoint_override=os.environ["AWS_ENDPOINT_URL"], region="us-east-1", allow_bucket_creation=True
        )
        store.create_dir("bucket")
        copy_files(str(Path("local/ingest").absolute()), "bucket/archive", destination_filesystem=store)
        archive = "s3a://bucket/archive"
        jobs = {
            "recommend": [archive],
            "train": [archive],
            "suggest": ["s3a://bucket/train", *JOBS["suggest"][1:-1], archive],
        }
        for job, arguments in jobs.items():
            finish(cluster.submit(job, *arguments, "--out", f"s3a://bucket/{job}", properties=properties))
            Path("s3", job).mkdir(parents=True)
            copy_files(f"bucket/{job}", str(Path("s3", job).absolute()), source_filesystem=store)
            yield are_equal(f"{job} on S3", Path("local", job), Path("s3", job))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("environment", type=lambda path: Path(path).absolute())
    parser.add_argument("--s3", action="store_true")
    args = parser.parse_args()
    assert JOBS.keys() == {script.stem for script in ROOT.glob("jobs/*.py")}
    with tempfile.TemporaryDirectory() as folder, chdir(folder), standalone(Path(folder), args.environment) as cluster:
        start_spark({"spark.sql.warehouse.dir": f"{folder}/local/weekly"})
        Path("drafts.csv").write_text(DRAFTS)
        outcomes = [run_everywhere(cluster, job) for job in JOBS]
        outcomes += kill_an_executor_and_a_driver(cluster)
        outcomes += use_an_object_store(cluster) if args.s3 else []
    sys.exit(not all(outcomes))


if __name__ == "__main__":
    main()

"""The job under spark-submit, on a standalone cluster of this test's own, on loopback."""

import os
import shutil
import socket
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

import psutil
import pyspark
import pytest
from new_stores import empty_store
from traces import SAMPLES, rows

import tracekit

pytestmark = pytest.mark.slow

BIN = Path(pyspark.__file__).parent / "bin"
LOOPBACK = "127.0.0.1"
JOB = "import sys, tracekit; tracekit.spark(sys.argv[1], out=sys.argv[2], shards=2)"


def stop(process):
    for each in [*process.children(recursive=True), process]:
        each.kill()


@pytest.fixture
def master(tmp_path, monkeypatch):
    if not (shutil.which("java") or os.environ.get("JAVA_HOME")):
        (pytest.fail if os.environ.get("CI") else pytest.skip)("Spark needs Java 17 or later")
    for name, value in {
        "SPARK_HOME": BIN.parent,
        "SPARK_LOCAL_IP": LOOPBACK,
        "SPARK_LOCAL_HOSTNAME": LOOPBACK,
        "SPARK_DAEMON_MEMORY": "256m",
        "SPARK_MASTER_OPTS": "-Dspark.master.rest.enabled=false",
        "PYSPARK_PYTHON": sys.executable,
    }.items():
        monkeypatch.setenv(name, str(value))
    with socket.create_server((LOOPBACK, 0)) as free:
        port = free.getsockname()[1]
    url = f"spark://{LOOPBACK}:{port}"
    with ExitStack() as stack:

        def start(role, *arguments):
            command = [BIN / "spark-class", f"org.apache.spark.deploy.{role}"]
            command += ["--host", LOOPBACK, "--webui-port", "0", *arguments]
            process = psutil.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
            stack.callback(stop, stack.enter_context(process))

        start("master.Master", "--port", str(port))
        for name in ("first", "second"):
            start("worker.Worker", "--cores", "1", "--memory", "1g", "-d", tmp_path / name, url)
        yield url


def test_the_job_runs_on_the_master_that_spark_submit_names(master, tmp_path):
    (tmp_path / "job.py").write_text(JOB)
    command = [BIN / "spark-submit", "--master", master, "--conf", "spark.ui.enabled=false"]
    subprocess.run(
        [*command, tmp_path / "job.py", SAMPLES, tmp_path / "out"], check=True, timeout=600
    )
    # A worker makes a folder for each application that it runs.
    assert list(tmp_path.glob("*/app-*"))
    with empty_store() as store:
        store.ingest(SAMPLES)
        query = "select run_id, outcome, llm_calls from runs order by run_id"
        assert rows(tracekit.open(tmp_path / "out"), query) == rows(store, query)

"""The Spark session, and Spark's errors in plain words."""

import os
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any
from urllib.parse import unquote

from tracekit.errors import TracekitError, missing_extra

# PySpark's objects are untyped here, because the package is optional.
Session = Any
Rdd = Any

_ALL_CORES = "local[*]"
_LOOPBACK = "127.0.0.1"
_ON_THIS_MACHINE = {
    "spark.driver.bindAddress": _LOOPBACK,
    "spark.driver.host": _LOOPBACK,
    "spark.ui.enabled": "false",
}
_OUR_ERROR = re.compile(r"^\s*tracekit\.errors\.\w+: (.+)$", re.MULTILINE)
_FAILED_FILE = re.compile(r"while reading file (\S+?)\.?\s")
_ANY_ERROR = re.compile(r"^\s*(?:Caused by: |: )?[\w.$]+(?:Error|Exception): (.+)$", re.MULTILINE)


@contextmanager
def spark_session(master: str | None) -> Iterator[Session]:
    """The caller's active session, which is left running, or else one for this job."""
    try:
        from pyspark.errors import PySparkRuntimeError
        from pyspark.sql import SparkSession
    except ImportError:
        raise missing_extra("spark", "Running on Spark") from None

    active = None
    # Unlike getActiveSession, this also finds a session that another thread started.
    with suppress(PySparkRuntimeError):
        active = SparkSession.active()
    if active and not hasattr(active, "sparkContext"):
        raise TracekitError("The job needs a classic Spark session, not one of Spark Connect.")
    if active and master not in (None, active.sparkContext.master):
        raise TracekitError(
            f"A Spark session on {active.sparkContext.master} is already running. "
            f"Stop it to use {master}, or name no master."
        )
    try:
        with as_os_errors():
            session = active or _start(SparkSession.builder, master or _submitted_master())
    except OSError as problem:
        raise TracekitError(
            f"Cannot start Spark: {problem}. It needs Java 17 or later, on PATH or in JAVA_HOME, "
            "and a master such as local[4], spark://HOST:7077 or yarn."
        ) from None
    try:
        yield session
    finally:
        if not active:
            session.stop()


def _submitted_master() -> str:
    """The one that spark-submit was given, or else this machine."""
    from pyspark import SparkConf, SparkContext

    # spark-submit starts Java before Python, and a notebook's set-up can pass its arguments on.
    if "PYSPARK_GATEWAY_PORT" in os.environ or "--master" in os.getenv("PYSPARK_SUBMIT_ARGS", ""):
        SparkContext._ensure_initialized()
        return str(SparkConf().get("spark.master", _ALL_CORES))
    return _ALL_CORES


def _start(builder: Any, master: str) -> Session:
    builder = builder.appName("tracekit").master(master)
    builder = builder.config("spark.ui.showConsoleProgress", sys.stderr.isatty())
    if not master.startswith("local"):
        return builder.getOrCreate()
    # A failure is reported once, by `as_os_errors`, and not in a stack trace for each task.
    builder = builder.config(map=_ON_THIS_MACHINE | {"spark.log.level": "FATAL"})
    # Without this, Java looks up the machine's name and takes its outward address for its own.
    with _default_variable("SPARK_LOCAL_IP", _LOOPBACK):
        session = builder.getOrCreate()
    # The `python3` on PATH may not be the one that has tracekit.
    session.sparkContext.pythonExec = os.environ.get("PYSPARK_PYTHON", sys.executable)
    return session


@contextmanager
def _default_variable(name: str, value: str) -> Iterator[None]:
    given = name in os.environ
    os.environ.setdefault(name, value)
    try:
        yield
    finally:
        if not given:
            del os.environ[name]


@contextmanager
def as_os_errors() -> Iterator[None]:
    """Turns what Java or an executor raises into an OSError that gives the root cause."""
    from py4j.protocol import Py4JError
    from pyspark.errors import PySparkException

    try:
        yield
    except (Py4JError, PySparkException) as problem:
        text = str(problem)
        if ours := _OUR_ERROR.search(text):
            raise TracekitError(ours[1]) from None
        cause = (_ANY_ERROR.findall(text) or text.strip().splitlines()[:1])[-1].rstrip(".")
        if file := _FAILED_FILE.search(text):
            cause = f"{unquote(file[1])}: {cause}"
        if cause.startswith("No module named"):
            cause += ". Install tracekit in the executors' Python, which PYSPARK_PYTHON names"
        raise OSError(cause) from problem


@contextmanager
def as_job_failure() -> Iterator[None]:
    try:
        with as_os_errors():
            yield
    except OSError as problem:
        raise TracekitError(
            f"The Spark job failed: {problem}. Mend the cause and run it again."
        ) from problem


@contextmanager
def settings(session: Session, values: dict[str, object]) -> Iterator[None]:
    """Sets options for a while. The session may be the caller's."""
    before = {key: session.conf.get(key, None) for key in values}
    try:
        for key, value in values.items():
            session.conf.set(key, str(value))
        yield
    finally:
        for key, value in before.items():
            if value is None:
                session.conf.unset(key)
            else:
                session.conf.set(key, value)

"""A lab's servers on loopback, started as docs/lab.md says: PostgreSQL, S3, MLflow, Prefect and Dask."""

import os
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import boto3
import httpx
from botocore.exceptions import BotoCoreError, ClientError

BIN = Path(sys.executable).parent
POSTGRES = max(Path("/usr/lib/postgresql").glob("*/bin"), default=None)
WEED = shutil.which("weed", path=f"{BIN.parent / 'seaweedfs/bin'}{os.pathsep}{os.environ['PATH']}")
QUIET = {
    "DO_NOT_TRACK": "1",
    "PREFECT_SERVER_ANALYTICS_ENABLED": "false",
    "MLFLOW_DISABLE_TELEMETRY": "true",
    "MLFLOW_MODEL_CATALOG_URI": "",
    "MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false",
    "AWS_EC2_METADATA_DISABLED": "true",
}


def free_ports(count):
    with ExitStack() as stack:
        return [
            stack.enter_context(socket.create_server(("127.0.0.1", 0))).getsockname()[1] for _ in range(count)
        ]


def retry(attempt, errors=httpx.HTTPError):
    deadline = time.monotonic() + 180
    while True:
        try:
            return attempt()
        except errors:
            if time.monotonic() > deadline:
                raise
            time.sleep(0.3)


@contextmanager
def running(folder, name, command, environment=None, **options):
    with (folder / f"{name}.log").open("w") as log:
        process = subprocess.Popen(
            list(map(str, command)),
            cwd=folder,
            env=os.environ | QUIET | (environment or {}),
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
            start_new_session=True,
            **options,
        )
    try:
        yield process
    finally:
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()


@contextmanager
def s3(folder):
    """The environment of a client, which finds a bucket `lab`."""
    names = [f"-{part}.port{kind}" for part in ("master", "volume", "filer", "s3") for kind in ("", ".grpc")]
    ports = dict(zip(names, free_ports(len(names)), strict=True))
    keys = {"AWS_ACCESS_KEY_ID": "tests", "AWS_SECRET_ACCESS_KEY": "not-a-secret"}
    options = ["-ip=127.0.0.1", "-master.telemetry=false", "-s3", "-s3.port.iceberg=0", "-volume.max=64"]
    options += ["-master.volumeSizeLimitMB=256", "-volume.minFreeSpace=10MiB", f"-dir={folder}"]
    options += [f"-{part}.localSocket={folder}/{part}.sock" for part in ("filer", "s3")]
    with running(folder, "s3", [WEED, "server", *options, *(f"{k}={v}" for k, v in ports.items())], keys):
        endpoint = f"http://127.0.0.1:{ports['-s3.port']}"
        client = boto3.client(
            "s3", "us-east-1", endpoint_url=endpoint, **{k.lower(): v for k, v in keys.items()}
        )
        errors = (BotoCoreError, ClientError)
        retry(lambda: client.create_bucket(Bucket="lab"), errors)
        retry(lambda: client.put_object(Bucket="lab", Key="ready", Body=bytes(10_000)), errors)
        yield keys | {"AWS_ENDPOINT_URL": endpoint, "AWS_REGION": "us-east-1"}


@contextmanager
def postgres():
    """A database's URI. PostgreSQL refuses to run as root."""
    user, (port,) = "postgres" if os.geteuid() == 0 else None, free_ports(1)
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        if user:
            shutil.chown(folder, user)
        create = [POSTGRES / "initdb", "-D", "data", "-U", "lab", "-A", "trust", "--no-sync"]
        subprocess.run(create, cwd=folder, user=user, check=True, capture_output=True)
        serve = [POSTGRES / "postgres", "-D", "data", "-h", "127.0.0.1", "-p", port, "-k", folder]
        with running(folder, "postgres", serve, user=user) as process:
            ready = [POSTGRES / "pg_isready", "-q", "-h", "127.0.0.1", "-p", str(port)]
            retry(lambda: subprocess.run(ready, check=True), subprocess.CalledProcessError)
            try:
                yield f"postgresql+psycopg2://lab@127.0.0.1:{port}/postgres"
            finally:
                process.send_signal(signal.SIGQUIT)  # its children have sessions of their own
                process.wait()


@contextmanager
def servers(folder, environment):
    """A client's environment for MLflow and Prefect, and the address of Dask with two workers."""
    mlflow, prefect, dask = free_ports(3)
    environment = environment | {
        "MLFLOW_TRACKING_URI": f"http://127.0.0.1:{mlflow}",
        "PREFECT_API_URL": f"http://127.0.0.1:{prefect}/api",
        "PREFECT_HOME": str(folder / "prefect"),
    }
    scheduler, local = f"tcp://127.0.0.1:{dask}", ["--host", "127.0.0.1"]
    with ExitStack() as stack:
        database = stack.enter_context(postgres())
        stores = ["--backend-store-uri", database, "--artifacts-destination", "s3://lab/mlflow"]
        no_pages = ["--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
        commands = {
            "mlflow": ["mlflow", "server", *local, "--port", mlflow, "--workers", 1, *stores],
            "prefect": ["prefect", "server", "start", *local, "--port", prefect, "--no-ui"],
            "scheduler": ["dask", "scheduler", *local, "--port", dask, *no_pages],
            "workers": ["dask", "worker", scheduler, *local, "--nworkers", 2, "--nthreads", 1, *no_pages],
        }
        for name, (program, *arguments) in commands.items():
            stack.enter_context(running(folder, name, [BIN / program, *arguments], environment))
        for url in (environment["MLFLOW_TRACKING_URI"], environment["PREFECT_API_URL"]):
            retry(lambda url=url: httpx.get(f"{url}/health").raise_for_status())
        yield environment, scheduler

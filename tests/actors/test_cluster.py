import contextlib
import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import boto3
import pytest

from actors.cluster import LOOPBACK_ONLY, dead_end_proxies
from tests.actors.conftest import (
    JOB,
    Launcher,
    finishes,
    free_port,
    has_shards,
    listens,
    needs_namespace,
    wait_until,
)
from tests.helpers import PAHSCREEN, file_digests, run_command

RAY = Path(sys.executable).with_name("ray")


class Cluster:
    """Separate Ray nodes on loopback. The head has no CPU, so all work is on the others."""

    def __init__(self, launcher, folder):
        self.launcher, self.address = launcher, f"127.0.0.2:{free_port()}"
        self.dashboard = free_port()
        options = (
            "--head",
            "--port",
            self.address.split(":")[1],
            "--temp-dir",
            folder,
            "--num-cpus",
            0,
        )
        self._start(
            (
                *options,
                "--dashboard-host",
                "127.0.0.1",
                "--dashboard-port",
                self.dashboard,
                "--ray-client-server-port",
                free_port(),
            )
        )

    def add_node(self, *prefix):
        return self._start(
            (
                "--address",
                self.address,
                "--num-cpus",
                1,
                "--dashboard-agent-listen-port",
                free_port(),
            ),
            prefix,
        )

    def _start(self, options, prefix=()):
        shared = (
            "--block",
            "--node-ip-address",
            "127.0.0.2",
            "--object-store-memory",
            100_000_000,
            "--min-worker-port",
            0,
            "--max-worker-port",
            0,
        )
        node = self.launcher.start(
            *prefix,
            RAY,
            "start",
            *options,
            *shared,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
        )
        said = []
        for line in node.stdout:
            said.append(line)
            if "Ray runtime started" in line:
                return node
        raise AssertionError("".join(said))


@pytest.fixture(scope="module")
def cluster():
    needs_namespace("-n")
    with (
        tempfile.TemporaryDirectory(dir="/tmp", ignore_cleanup_errors=True) as folder,
        dead_end_proxies() as proxies,
        contextlib.closing(Launcher()) as launcher,
    ):
        launcher.environment |= (
            LOOPBACK_ONLY
            | proxies
            | {"RAY_AUTH_MODE": "token", "RAY_AUTH_TOKEN": "test", "PYTHONUNBUFFERED": "1"}
        )
        # Ray joins nodes only with this, and then takes 127.0.0.1 to mean the outside address.
        launcher.environment["RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER"] = "1"
        launcher.isolate()
        started = Cluster(launcher, folder)
        started.add_node()
        yield started


def test_a_killed_node(cluster, undisturbed, tmp_path):
    launcher, node = cluster.launcher, cluster.add_node()
    job = launcher.pahscreen(*JOB, "--out", tmp_path / "db", "--address", cluster.address)
    wait_until(lambda: has_shards(tmp_path / "db"))
    assert any("Host" in " ".join(process.cmdline()) for process in launcher.family(node))
    launcher.kill(node)
    assert finishes(job)
    assert file_digests(tmp_path / "db") == undisturbed


def test_ray_job_submit(cluster, tmp_path):
    address = f"http://127.0.0.1:{cluster.dashboard}"
    job = (PAHSCREEN, "run", "--max-hexagons", 4, "--out", tmp_path / "db")
    assert finishes(
        cluster.launcher.start(
            RAY, "job", "submit", "--address", address, "--", *job, stderr=subprocess.PIPE
        )
    )
    assert json.loads(run_command("info", tmp_path / "db", "--json").stdout)["n_molecules"] == 12


def test_a_node_that_cannot_see_the_folder(cluster, tmp_path):
    needs_namespace("-m")
    node = cluster.add_node(
        "unshare", "-m", "sh", "-c", f'mount -t tmpfs tmpfs {tmp_path} && exec "$@"', "sh"
    )
    job = cluster.launcher.pahscreen(*JOB, "--out", tmp_path / "db", "--address", cluster.address)
    assert "some workers cannot see" in job.communicate(timeout=120)[1]
    assert not (tmp_path / "db").exists()
    cluster.launcher.kill(node)


def test_an_address_that_does_not_answer(tmp_path):
    done = run_command(*JOB, "--out", tmp_path / "db", "--address", f"127.0.0.1:{free_port()}")
    assert "no Ray cluster answers" in done.stderr


def test_s3_with_a_server_that_goes_away(launcher, undisturbed, tmp_path):
    port, relay_port = free_port(), free_port()
    launcher.start(sys.executable, "-m", "moto.server", "-H", "127.0.0.1", "-p", port)
    keys = {"aws_access_key_id": "test", "aws_secret_access_key": "test"}
    launcher.environment |= {name.upper(): value for name, value in keys.items()}
    launcher.environment |= {
        "AWS_ENDPOINT_URL": f"http://127.0.0.1:{relay_port}",
        "AWS_EC2_METADATA_DISABLED": "true",
    }
    launcher.environment |= {
        "AWS_REGION": "us-east-1",
        "AWS_DEFAULT_REGION": "us-east-1",
        "AWS_ALLOW_HTTP": "true",
    }

    def start_relay():
        """The server keeps its objects in memory, so it is the way to it that goes away."""
        relay = launcher.start(
            sys.executable, Path(__file__).with_name("relay.py"), relay_port, port
        )
        wait_until(lambda: listens(port) and listens(relay_port))
        return relay

    relay = start_relay()
    client = boto3.client("s3", "us-east-1", endpoint_url=f"http://127.0.0.1:{port}", **keys)
    client.create_bucket(Bucket="bucket")

    def stored(prefix="db/"):
        return [
            item["Key"]
            for item in client.list_objects_v2(Bucket="bucket", Prefix=prefix).get("Contents", [])
        ]

    def command(*arguments):
        return run_command(*arguments, env=launcher.environment)

    job = launcher.pahscreen(*JOB, "--out", "s3://bucket/db")
    wait_until(lambda: stored("db/.lock"))
    assert "another job is writing" in command(*JOB, "--out", "s3://bucket/db").stderr
    wait_until(lambda: stored("db/table/"))
    launcher.kill(relay)
    time.sleep(15)
    assert job.poll() is None
    start_relay()
    assert finishes(job)
    for key in stored():
        (tmp_path / key).parent.mkdir(parents=True, exist_ok=True)
        client.download_file("bucket", key, str(tmp_path / key))
    assert file_digests(tmp_path / "db") == undisturbed
    assert command("verify", "s3://bucket/db").returncode == 0
    found = command("similar", "s3://bucket/db", "--id", 7, "--where", "n_rings < 9", "--json")
    assert json.loads(found.stdout)[0]["molecule_id"] == 7, found.stderr
    assert "not a pahscreen database" in command("info", "s3://bucket/other").stderr

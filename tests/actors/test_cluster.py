import contextlib
import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import boto3
import pytest

from actors.cluster import dead_end_proxies
from tests.actors.conftest import (
    JOB,
    RAY,
    RAY_NODE_SETTINGS,
    Launcher,
    finishes,
    free_port,
    has_shards,
    listens,
    needs_namespace,
    start_ray_node,
    wait_until,
)
from tests.helpers import PAHSCREEN, file_digests, run_command

pytestmark = pytest.mark.slow
HOST = "127.0.0.2"


class Cluster:
    """Separate Ray nodes on loopback. The head has no CPU, so all work is on the others."""

    def __init__(self, launcher, folder):
        self.launcher = launcher
        port, self.dashboard = free_port(), free_port()
        self.address = f"{HOST}:{port}"
        head = ("--head", "--port", port, "--temp-dir", folder, "--num-cpus", 0)
        dashboard = ("--dashboard-host", "127.0.0.1", "--dashboard-port", self.dashboard)
        start_ray_node(launcher, HOST, *head, *dashboard, "--ray-client-server-port", free_port())

    def add_node(self, *prefix, n_gpus=0):
        resources = ("--num-cpus", 1, "--num-gpus", n_gpus)
        options = ("--address", self.address, "--dashboard-agent-listen-port", free_port())
        return start_ray_node(self.launcher, HOST, *options, *resources, prefix=prefix)

    def remove_node(self, node):
        """Unlike a kill, this tells the head at once."""
        node.terminate()
        node.communicate(timeout=60)
        self.launcher.kill(node)


@pytest.fixture(scope="module")
def cluster():
    needs_namespace("-n")
    with (
        tempfile.TemporaryDirectory(dir="/tmp", ignore_cleanup_errors=True) as folder,
        dead_end_proxies() as proxies,
        contextlib.closing(Launcher()) as launcher,
    ):
        launcher.environment |= RAY_NODE_SETTINGS | proxies
        launcher.isolate()
        started = Cluster(launcher, folder)
        started.add_node()
        yield started


@pytest.mark.lengthy
def test_ray_job_submit_with_the_only_gpu_given_to_the_driver(cluster, tmp_path):
    # The GPU is only a number in Ray's books.
    node = cluster.add_node(n_gpus=1)
    address = f"http://127.0.0.1:{cluster.dashboard}"
    submit = (RAY, "job", "submit", "--address", address, "--entrypoint-num-gpus", 1, "--")
    job = (PAHSCREEN, "run", "--max-hexagons", 4, "--workers", 1, "--out", tmp_path / "db")
    submitted = cluster.launcher.start(*submit, *job, stdout=subprocess.PIPE)
    assert "given 1 of 1 GPUs to other work" in submitted.communicate(timeout=120)[0]
    assert submitted.returncode == 0
    cluster.remove_node(node)
    assert json.loads(run_command("info", tmp_path / "db", "--json").stdout)["n_molecules"] == 12


@pytest.mark.lengthy
def test_a_node_that_cannot_see_the_folder(cluster, tmp_path):
    needs_namespace("-m")
    node = cluster.add_node(
        "unshare", "-m", "sh", "-c", f'mount -t tmpfs tmpfs {tmp_path} && exec "$@"', "sh"
    )
    job = cluster.launcher.pahscreen(*JOB, "--out", tmp_path / "db", "--address", cluster.address)
    assert "some workers cannot see" in job.communicate(timeout=120)[1]
    assert not (tmp_path / "db").exists()
    cluster.remove_node(node)


# It goes last on this cluster, because Ray lists a killed node as alive for a while.
@pytest.mark.lengthy
def test_a_killed_node(cluster, undisturbed, tmp_path):
    launcher, node = cluster.launcher, cluster.add_node()
    job = launcher.pahscreen(*JOB, "--out", tmp_path / "db", "--address", cluster.address)
    wait_until(lambda: has_shards(tmp_path / "db"))
    assert any("Host" in " ".join(process.cmdline()) for process in launcher.family(node))
    launcher.kill(node)
    finishes(job)
    assert file_digests(tmp_path / "db") == undisturbed


def test_an_address_that_does_not_answer(tmp_path):
    done = run_command(*JOB, "--out", tmp_path / "db", "--address", f"127.0.0.1:{free_port()}")
    assert "no Ray cluster answers" in done.stderr


@pytest.mark.lengthy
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
    finishes(job)
    for key in stored():
        (tmp_path / key).parent.mkdir(parents=True, exist_ok=True)
        client.download_file("bucket", key, str(tmp_path / key))
    assert file_digests(tmp_path / "db") == undisturbed
    assert command("verify", "s3://bucket/db").returncode == 0
    found = command("similar", "s3://bucket/db", "--id", 7, "--where", "n_rings < 9", "--json")
    assert json.loads(found.stdout)[0]["molecule_id"] == 7, found.stderr
    assert "not a pahscreen database" in command("info", "s3://bucket/other").stderr
    # With its keys in a profile alone.
    (tmp_path / "keys").write_text("[mine]\n" + "".join(f"{k} = {v}\n" for k, v in keys.items()))
    profile = {"AWS_PROFILE": "mine", "AWS_SHARED_CREDENTIALS_FILE": str(tmp_path / "keys")}
    others = {k: v for k, v in launcher.environment.items() if k.lower() not in keys}
    assert "C10H8" in run_command("query", "s3://bucket/db", "--id", 1, env=others | profile).stdout

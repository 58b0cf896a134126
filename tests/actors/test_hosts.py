"""One job on two hosts: network namespaces that a veth pair joins, with no route out."""

import contextlib
import subprocess
import tempfile

import pytest

from actors.cluster import dead_end_proxies
from tests.actors.conftest import (
    JOB,
    RAY_NODE_SETTINGS,
    Launcher,
    finishes,
    has_shards,
    needs_namespace,
    start_ray_node,
    wait_until,
)
from tests.helpers import PAHSCREEN, file_digests

pytestmark = [pytest.mark.slow, pytest.mark.lengthy]
HEAD, WORKER = "192.0.2.1", "192.0.2.2"
ADDRESS = f"{HEAD}:6379"
# Ray would take a minute to give a silent node up.
QUICK_HEALTH_CHECKS = {
    "RAY_health_check_initial_delay_ms": "5000",
    "RAY_health_check_period_ms": "1000",
    "RAY_health_check_timeout_ms": "3000",
    "RAY_health_check_failure_threshold": "3",
}


def on(host, script):
    assert host.start("sh", "-ec", script).wait() == 0


@pytest.fixture(scope="module")
def hosts():
    needs_namespace("-n")
    with (
        tempfile.TemporaryDirectory(dir="/tmp", ignore_cleanup_errors=True) as folder,
        dead_end_proxies() as proxies,
        contextlib.closing(Launcher()) as head,
        contextlib.closing(Launcher()) as worker,
    ):
        for host in (head, worker):
            host.environment |= RAY_NODE_SETTINGS | proxies | QUICK_HEALTH_CHECKS
        head.isolate()
        on(head, f"ip link add link0 type veth peer name link1 netns {worker.isolate()}")
        on(head, f"ip addr add {HEAD}/24 dev link0; ip link set link0 up")
        on(worker, f"ip addr add {WORKER}/24 dev link1; ip link set link1 up")
        options = ("--head", "--include-dashboard", "false", "--temp-dir", folder)
        start_ray_node(head, HEAD, *options, "--num-cpus", 1)
        yield head, worker


def test_a_host_that_is_not_a_node_is_told_so(hosts, tmp_path):
    needs_namespace("-p")
    # Like a real host, it must not see the processes of other tests' clusters.
    own_processes = ("unshare", "--pid", "--fork", "--mount-proc")
    command = (PAHSCREEN, *JOB, "--out", tmp_path / "db", "--address", ADDRESS)
    job = hosts[1].start(*own_processes, *command, stderr=subprocess.PIPE)
    assert "error: this machine is not a node" in job.communicate(timeout=120)[1]


@pytest.mark.parametrize("token", ["", "wrong"])
def test_a_missing_or_wrong_token_is_named(hosts, tmp_path, monkeypatch, token):
    head, _ = hosts
    monkeypatch.setitem(head.environment, "RAY_AUTH_TOKEN", token)
    monkeypatch.setitem(head.environment, "HOME", str(tmp_path))
    job = head.pahscreen(*JOB, "--out", tmp_path / "db", "--address", ADDRESS)
    assert "set RAY_AUTH_TOKEN" in job.communicate(timeout=120)[1]


def test_a_job_on_two_hosts_survives_a_cut_link(hosts, undisturbed, tmp_path):
    head, worker = hosts
    node = start_ray_node(worker, WORKER, "--address", ADDRESS, "--num-cpus", 1)
    job = head.pahscreen(*JOB, "--out", tmp_path / "db", "--address", ADDRESS)
    wait_until(lambda: has_shards(tmp_path / "db"))
    assert any("Host" in " ".join(process.cmdline()) for process in worker.family(node))
    on(head, "ip link set link0 down")
    notes = finishes(job)
    assert f"the node at {WORKER} is lost" in notes
    assert file_digests(tmp_path / "db") == undisturbed
    routes = worker.start("ip", "route", "show", "default", stdout=subprocess.PIPE)
    assert routes.communicate()[0] == ""

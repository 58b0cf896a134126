"""Real processes, all on loopback. Tests end only what they started, by its id."""

import contextlib
import os
import shutil
import socket
import subprocess
import sys
import time
import uuid
from pathlib import Path

import psutil
import pytest

from actors.cluster import LOOPBACK_ONLY
from tests.helpers import PAHSCREEN, file_digests, run_command

# Eight shards: long enough to disturb, and short enough to repeat.
PLAIN_JOB = ("run", "--max-hexagons", 11, "--limit", 60_000)
# So short a job starts no cluster unless it names its workers.
JOB = (*PLAIN_JOB, "--workers", 16)
RAY = Path(sys.executable).with_name("ray")
RAY_NODE_SETTINGS = LOOPBACK_ONLY | {
    "RAY_AUTH_MODE": "token",
    "RAY_AUTH_TOKEN": "test",
    "PYTHONUNBUFFERED": "1",
    # Ray joins nodes only with this, and then takes 127.0.0.1 to mean the outside address.
    "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "1",
}


def wait_until(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "timed out"
        time.sleep(0.05)
    return result


def needs_namespace(flag):
    allowed = shutil.which("ip") and not subprocess.run(["unshare", flag, "true"]).returncode
    if not allowed:
        pytest.skip("needs iproute2, and permission to make namespaces")


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def listens(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


class Launcher:
    """Marks everything that it starts, so that orphans can still be told from other processes."""

    def __init__(self):
        self.environment = dict(os.environ)
        self._marks, self._prefix = {}, ()

    def isolate(self):
        """Start everything from now on in a network namespace that has only loopback.

        Return the id of a process in it.
        """
        script = "ip link set lo up && echo ready && exec sleep 3600"
        holder = self.start("unshare", "-n", "sh", "-c", script, stdout=subprocess.PIPE)
        assert holder.stdout.readline() == "ready\n"
        self._prefix = ("nsenter", "-t", holder.pid, "-n")
        return holder.pid

    def start(self, *command, **options):
        mark = uuid.uuid4().hex
        environment = self.environment | {"STARTED_BY_TEST": mark}
        quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        process = subprocess.Popen(
            list(map(str, self._prefix + command)), env=environment, text=True, **quiet | options
        )
        self._marks[process] = mark
        return process

    def pahscreen(self, *arguments):
        return self.start(PAHSCREEN, *arguments, stderr=subprocess.PIPE, start_new_session=True)

    def family(self, process):
        """The living processes that came from this one. Actors hide their environment."""
        found = set()
        for other in psutil.process_iter():
            with contextlib.suppress(psutil.Error):
                if other.environ().get("STARTED_BY_TEST") == self._marks[process]:
                    found |= {other, *other.children(recursive=True)}
        return living(found)

    def kill(self, process):
        for member in self.family(process):
            with contextlib.suppress(psutil.Error):
                member.kill()
        process.wait()

    def close(self):
        for process in self._marks:
            if process.poll() is None or self.family(process):
                self.kill(process)


def start_ray_node(launcher, ip_address, *options, prefix=()):
    """Only for a launcher that is isolated."""
    assert launcher._prefix
    fixed = ("--block", "--node-ip-address", ip_address, "--object-store-memory", 100_000_000)
    any_ports = ("--min-worker-port", 0, "--max-worker-port", 0)
    command = (*prefix, RAY, "start", *options, *fixed, *any_ports)
    node = launcher.start(*command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
    said = []
    for line in node.stdout:
        said.append(line)
        if "Ray runtime started" in line:
            return node
    raise AssertionError("".join(said))


def living(processes):
    alive = []
    for process in processes:
        with contextlib.suppress(psutil.Error):
            alive += [process] * (process.status() != psutil.STATUS_ZOMBIE)
    return alive


@pytest.fixture
def launcher():
    with contextlib.closing(Launcher()) as started:
        yield started


@pytest.fixture(scope="session")
def undisturbed(tmp_path_factory):
    out = tmp_path_factory.mktemp("undisturbed") / "db"
    done = run_command(*PLAIN_JOB, "--out", out)
    assert done.returncode == 0, done.stderr
    return file_digests(out)


def has_shards(out, count=2):
    return len(list((out / "table").glob("*.parquet"))) >= count


def finishes(process):
    """Return what it wrote to standard error."""
    _, notes = process.communicate(timeout=300)
    assert process.returncode == 0, notes
    return notes

"""Starting an embedded Ray cluster on loopback, or joining one that the user names."""

import contextlib
import functools
import logging
import os
import secrets
import socket
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from actors.reaper import reaped
from schemas.errors import InputError, JobError
from screen.support.allocation import count_cpus, memory_bytes

_PROXY_NAMES = ("http_proxy", "https_proxy", "all_proxy", "no_proxy")
_PROXY_VARIABLES = (*_PROXY_NAMES, *map(str.upper, _PROXY_NAMES))
_QUIET = {
    "RAY_USAGE_STATS_ENABLED": "0",
    "RAY_DEDUP_LOGS": "0",
    "RAY_ACCEL_ENV_VAR_OVERRIDE_ON_ZERO": "0",
}
# Ray's workers would otherwise run at low priority, and all but stop on a busy machine.
LOOPBACK_ONLY = _QUIET | {"RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0", "RAY_worker_niceness": "0"}
# Spectra go straight to disk. Only tasks, and batches for a GPU, pass through the object store.
_OBJECT_STORE_BYTES = 128 << 20
_OBJECT_STORE_BYTES_PER_CPU = 48 << 20
_MAX_OBJECT_STORE_SHARE = 0.1
# The driver and Ray's own processes.
_DRIVER_BYTES = 600 << 20
# Ray adds about 70 characters to this folder's path, and a socket's path may have 103.
_MAX_TEMPORARY_ROOT = 20
_CONNECT_SECONDS = 5
# Ray puts the driver's working directory first on each worker's import path. A user's own
# schemas.py or jobs/ there would hide ours, so Ray is started from our packages' folder.
_PACKAGES = Path(__file__).parent.parent


def named_address(address: str | None) -> str | None:
    """A job that was handed to a cluster with `ray job submit` has named that cluster."""
    return address or ("auto" if "RAY_JOB_CONFIG_JSON_ENV_VAR" in os.environ else None)


@contextlib.contextmanager
def cluster(address: str | None) -> Iterator[dict[str, str]]:
    """Yield the environment variables that actors need to behave as the user's own process."""
    proxies = {name: os.environ.get(name, "") for name in _PROXY_VARIABLES}
    address = named_address(address)
    with _joined(address) if address else _embedded():
        yield {} if address else proxies


@contextlib.contextmanager
def _joined(address: str) -> Iterator[None]:
    if "://" in address:
        raise InputError(f"address: give the head node as HOST:PORT, or auto, not {address}")
    host, _, port = address.rpartition(":")
    if address != "auto":
        # Ray itself would go on trying for many minutes.
        try:
            socket.create_connection((host.strip("[]"), int(port)), _CONNECT_SECONDS).close()
        except OSError, ValueError, OverflowError:
            raise InputError(f"no Ray cluster answers at {address} (expected HOST:PORT)") from None
    if not _is_a_ray_node():
        raise InputError(
            "this machine is not a node of a Ray cluster: run the command on one, send it with "
            "`ray job submit`, or join first with `ray start --address HOST:PORT --num-cpus 0`"
        )
    with _environment(_QUIET), _connected(address=address):
        yield


def _is_a_ray_node() -> bool:
    """A driver needs a raylet beside it. Without one, Ray waits for a minute, or aborts."""
    import psutil

    for process in psutil.process_iter(["name", "cmdline"]):
        if process.info["name"] != "raylet":
            continue
        options = dict(argument.partition("=")[::2] for argument in process.info["cmdline"] or ())
        with contextlib.suppress(OSError):
            # Only an address of this machine can be bound.
            host = options.get("--node_ip_address", "")
            with socket.socket(socket.AF_INET6 if ":" in host else socket.AF_INET) as probe:
                probe.bind((host, 0))
            if Path(options.get("--raylet_socket_name", "")).is_socket():
                return True
    return False


@contextlib.contextmanager
def _embedded() -> Iterator[None]:
    root = tempfile.gettempdir()
    folder = tempfile.mkdtemp(
        prefix="ray", dir=root if len(root) <= _MAX_TEMPORARY_ROOT else "/tmp"
    )
    # Left to itself, Ray takes the whole host's processors and memory.
    n_cpus = count_cpus()
    memory = memory_bytes()
    wanted_store = _OBJECT_STORE_BYTES + _OBJECT_STORE_BYTES_PER_CPU * n_cpus
    object_store = min(
        wanted_store, max(int(_MAX_OBJECT_STORE_SHARE * memory), _OBJECT_STORE_BYTES)
    )
    options = {
        # "local" always starts a new cluster, whatever RAY_ADDRESS says.
        "address": "local",
        "include_dashboard": False,
        "num_cpus": n_cpus,
        "object_store_memory": object_store,
        "_memory": max(memory - object_store - _DRIVER_BYTES, 1),
        "_node_ip_address": "127.0.0.1",
        "_temp_dir": folder,
    }
    with (
        reaped(folder) as mark,
        dead_end_proxies() as proxies,
        _environment(LOOPBACK_ONLY | _token_without_home()),
        _connected(proxies | mark, **options),
    ):
        yield


@functools.cache
def _token_without_home() -> dict[str, str]:
    """Ray writes its token into the home folder, and keeps the first that a process has used."""
    has_token = any(name in os.environ for name in ("RAY_AUTH_TOKEN", "RAY_AUTH_TOKEN_PATH"))
    home = Path("~").expanduser()
    if has_token or os.access(home, os.W_OK) or os.access(home / ".ray/auth_token", os.R_OK):
        return {}
    return {"RAY_AUTH_TOKEN": secrets.token_hex(32)}


@contextlib.contextmanager
def dead_end_proxies() -> Iterator[dict[str, str]]:
    """Variables that send every web request to a port that is ours, and never listens.

    Ray asks cloud metadata addresses at start-up, even with usage statistics off.
    """
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        proxy = f"http://127.0.0.1:{closed.getsockname()[1]}"
        yield {
            name: "127.0.0.1,localhost" if "no_" in name.lower() else proxy
            for name in _PROXY_VARIABLES
        }


@contextlib.contextmanager
def _connected(while_starting: dict[str, str] | None = None, **options: Any) -> Iterator[None]:
    # Ray reads some of its variables when it is imported.
    import ray

    if ray.is_initialized():
        raise InputError("this process is already connected to Ray: call ray.shutdown() first")
    try:
        with _environment(while_starting or {}), contextlib.chdir(_PACKAGES):
            try:
                ray.init(logging_level=logging.ERROR, log_to_driver=False, **options)
            except ray.exceptions.AuthenticationError:
                raise InputError(
                    f"the Ray cluster at {options['address']} wants its token: set RAY_AUTH_TOKEN "
                    "to the one that it was started with"
                ) from None
            except (ray.exceptions.RayError, ConnectionError, RuntimeError) as error:
                cause = str(error).strip().splitlines()[0]
                raise JobError(
                    f"cannot start or join Ray at {options['address']}: {cause}"
                ) from error
        yield
    finally:
        ray.shutdown()


@contextlib.contextmanager
def _environment(variables: dict[str, str]) -> Iterator[None]:
    before = {name: os.environ.get(name) for name in variables}
    os.environ.update(variables)
    try:
        yield
    finally:
        for name, value in before.items():
            if value is None:
                os.environ.pop(name, None)
            else:
                os.environ[name] = value

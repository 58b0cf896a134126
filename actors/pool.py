"""A pool of actors over a cluster's processors, on Ray's own ActorPool and retries."""

import contextlib
import gc
import itertools
import logging
import math
import os
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import Any

import ray
from ray.exceptions import RayError, RayTaskError
from ray.util import ActorPool
from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

from actors.watch import QUIET_SECONDS, Watch
from schemas.errors import InputError, JobError

# Of an actor that dies, and of a task that meets a file error.
_RETRIES = 3
# Actors reserve next to nothing, so that those of a lost node can restart on the nodes that are
# left. With nothing at all, Ray would place them at random.
_TOKEN_CPU = 0.001
_LOG = logging.getLogger(__name__)
_THREAD_VARIABLES = (
    "OMP_NUM_THREADS",
    "MKL_NUM_THREADS",
    "OPENBLAS_NUM_THREADS",
    "POLARS_MAX_THREADS",
)


class Host:
    """Holds one worker object.

    Workers and arguments arrive as bytes, so that nothing is imported before the process has
    its environment: libraries fix their number of threads on import.
    """

    def __init__(self, environment: dict[str, str], build: bytes) -> None:
        os.environ.update(environment)
        # As in the command itself: rare collections make the heavy imports faster.
        gc.set_threshold(200_000)
        self._build = build
        self._worker = None

    def is_up(self) -> bool:
        return True

    def call(self, index: int, method: str, arguments: bytes) -> tuple[int, Any]:
        # Built here, and not in __init__, so that a failure reaches the driver as it is.
        if self._worker is None:
            self._worker = ray.cloudpickle.loads(self._build)()
        work = partial(getattr(self._worker, method), *ray.cloudpickle.loads(arguments))
        for _ in range(_RETRIES):
            with contextlib.suppress(OSError):
                return index, work()
        return index, work()


# A task waits for its actor without limit: Ray takes many tries to conclude that a node is lost.
_RemoteHost: Any = ray.remote(max_restarts=_RETRIES, max_task_retries=-1)(Host)


def start_host(
    build: Callable[[], Any], environment: dict[str, str], threads: int = 1, **options: Any
) -> Any:
    variables = environment | dict.fromkeys(_THREAD_VARIABLES, str(threads))
    return _RemoteHost.options(num_cpus=_TOKEN_CPU, **options).remote(
        variables, ray.cloudpickle.dumps(build)
    )


def ask(host: Any, method: str, *arguments: Any) -> Any:
    call = _call(host, (0, method, arguments))
    return _outcome(lambda: Watch(QUIET_SECONDS).wait(partial(ray.get, call)))[1]


def count_free_gpus() -> int:
    """An actor that asked for a GPU which something else holds would wait for ever."""
    n_all, n_free = (
        int(each.get("GPU", 0)) for each in (ray.cluster_resources(), ray.available_resources())
    )
    if n_free < n_all:
        _LOG.warning("Ray has given %d of %d GPUs to other work", n_all - n_free, n_all)
    return n_free


class Pool:
    """`build` makes each actor's worker. Every method of it must be safe to run twice."""

    def __init__(
        self,
        build: Callable[[], Any],
        n_workers: int | None,
        environment: dict[str, str],
        threads: int = 1,
        worker_bytes: int = 1,
        has_long_tasks: bool = False,
    ) -> None:
        self._watch = Watch(math.inf if has_long_tasks else QUIET_SECONDS)
        # Nodes take turns.
        places = sorted(
            (rank, node["NodeID"])
            for node in ray.nodes()
            if node["Alive"]
            for rank in range(_count_places(node["Resources"], threads, worker_bytes))
        )
        if not places:
            raise InputError("the Ray cluster has no node with a CPU")
        self._hosts = [
            start_host(
                build,
                environment,
                threads,
                scheduling_strategy=NodeAffinitySchedulingStrategy(node, soft=True),
            )
            for _, node in places[:n_workers]
        ]
        if has_long_tasks:
            # Their silence says nothing, so a worker that cannot start must show now.
            Watch(QUIET_SECONDS).wait(
                partial(ray.get, [host.is_up.remote() for host in self._hosts])
            )

    def on_each(self, method: str, *arguments: Any) -> list[Any]:
        calls = [_call(host, (0, method, arguments)) for host in self._hosts]
        return [result for _, result in _outcome(lambda: self._watch.wait(partial(ray.get, calls)))]

    def unordered(self, method: str, tasks: Iterable[tuple[Any, ...]]) -> Iterator[tuple[int, Any]]:
        """Each task's number and result. A task is taken only when an actor is free for it."""
        pool = ActorPool(self._hosts)
        waiting = ((index, method, arguments) for index, arguments in enumerate(tasks))
        for task in itertools.islice(waiting, len(self._hosts)):
            pool.submit(_call, task)
        while pool.has_next():
            # Preparing the next task first keeps a slow reader from holding up an idle actor.
            following = next(waiting, None)
            result = _outcome(lambda: self._watch.wait(pool.get_next_unordered))
            if following is not None:
                pool.submit(_call, following)
            yield result

    def ordered(self, method: str, tasks: Iterable[tuple[Any, ...]]) -> Iterator[Any]:
        early = {}
        due = 0
        for index, result in self.unordered(method, tasks):
            early[index] = result
            while due in early:
                yield early.pop(due)
                due += 1


def _count_places(resources: dict[str, float], threads: int, worker_bytes: int) -> int:
    """As many workers as a node's processors and memory both allow, and one in any case."""
    by_cpus = math.ceil(resources.get("CPU", 0) / threads)
    by_memory = int(resources.get("memory", 0) // worker_bytes)
    return min(by_cpus, max(by_memory, 1))


def _call(host: Any, task: tuple[int, str, tuple[Any, ...]]) -> Any:
    index, method, arguments = task
    return host.call.remote(index, method, ray.cloudpickle.dumps(arguments))


def _outcome(get: Callable[[], Any]) -> Any:
    """The result, or the cause of a task that failed on every try."""
    try:
        return get()
    except RayTaskError as error:
        if isinstance(error.cause, InputError | JobError | OSError):
            raise error.cause from None
        raise JobError(f"a task failed with {error.cause!r}") from error
    except RayError as error:
        cause = str(error).strip().splitlines()[0]
        raise JobError(f"a worker died, and could not be restarted: {cause}") from error

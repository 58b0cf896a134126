"""A pool of actors over a cluster's processors, on Ray's own ActorPool and retries."""

import itertools
import os
from collections.abc import Callable, Iterable, Iterator
from typing import Any

import ray
from ray.exceptions import RayError, RayTaskError
from ray.util import ActorPool
from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

from schemas.errors import InputError, JobError

_RETRIES = 3
_THREAD_VARIABLES = (
    "OMP_NUM_THREADS",
    "MKL_NUM_THREADS",
    "OPENBLAS_NUM_THREADS",
    "POLARS_MAX_THREADS",
)


@ray.remote(max_restarts=-1, max_task_retries=_RETRIES)
class Host:
    """Holds one worker object, built only after the process has its environment."""

    def __init__(self, environment: dict[str, str], build: bytes) -> None:
        os.environ.update(environment)
        self._build, self._worker = build, None

    def call(self, index: int, method: str, arguments: bytes) -> tuple[int, Any]:
        # Built here, and not in __init__, so that a failure reaches the driver as it is.
        if self._worker is None:
            self._worker = ray.cloudpickle.loads(self._build)()
        return index, getattr(self._worker, method)(*ray.cloudpickle.loads(arguments))


class Pool:
    """`build` makes each actor's worker. Every method of it must be safe to run twice."""

    def __init__(
        self,
        build: Callable[[], Any],
        n_workers: int | None,
        environment: dict[str, str],
        threads: int = 1,
    ) -> None:
        nodes = [node for node in ray.nodes() if node["Alive"] and node["Resources"].get("CPU")]
        by_rank = sorted(
            (rank, node["NodeID"])
            for node in nodes
            for rank in range(max(1, int(node["Resources"]["CPU"]) // threads))
        )
        if not by_rank:
            raise InputError("the Ray cluster has no node with a CPU")
        # More actors than processors would only take memory.
        places = [node for _, node in by_rank[:n_workers]]
        variables = environment | dict.fromkeys(_THREAD_VARIABLES, str(threads))
        pickled = ray.cloudpickle.dumps(build)
        # Actors reserve no CPU, so that those of a lost node can restart on the nodes that are left.
        self._hosts = [
            Host.options(
                num_cpus=0, scheduling_strategy=NodeAffinitySchedulingStrategy(node, soft=True)
            ).remote(variables, pickled)  # type: ignore[attr-defined]
            for node in places
        ]

    def __len__(self) -> int:
        return len(self._hosts)

    def on_each(self, method: str, *arguments: Any) -> list[Any]:
        calls = [_call(host, (0, method, arguments)) for host in self._hosts]
        return [result for _, result in _outcome(lambda: ray.get(calls))]

    def unordered(self, method: str, tasks: Iterable[tuple[Any, ...]]) -> Iterator[tuple[int, Any]]:
        """Each task's number and result. A task is taken only when an actor is free for it."""
        pool = ActorPool(self._hosts)
        waiting = ((index, method, arguments) for index, arguments in enumerate(tasks))
        for task in itertools.islice(waiting, len(self)):
            pool.submit(_call, task)
        while pool.has_next():
            # Preparing the next task first keeps a slow reader from holding up an idle actor.
            following = next(waiting, None)
            result = _outcome(pool.get_next_unordered)
            if following is not None:
                pool.submit(_call, following)
            yield result

    def ordered(self, method: str, tasks: Iterable[tuple[Any, ...]]) -> Iterator[Any]:
        early, due = {}, 0
        for index, result in self.unordered(method, tasks):
            early[index] = result
            while due in early:
                yield early.pop(due)
                due += 1


def _call(host: Any, task: tuple[int, str, tuple[Any, ...]]) -> Any:
    index, method, arguments = task
    return host.call.options(retry_exceptions=[OSError]).remote(
        index, method, ray.cloudpickle.dumps(arguments)
    )


def _outcome(get: Callable[[], Any]) -> Any:
    """The result, or the cause of a task that failed on every try."""
    try:
        return get()
    except RayTaskError as error:
        if isinstance(error.cause, InputError | OSError):
            raise error.cause from None
        raise JobError(f"a task failed with {error.cause!r}") from error
    except RayError as error:
        cause = str(error).strip().splitlines()[0]
        raise JobError(f"a task lost its worker {_RETRIES + 1} times: {cause}") from error

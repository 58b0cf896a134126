"""Who does a job's tasks: this process while they are few, and otherwise a cluster."""

from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from functools import cached_property, partial
from itertools import chain
from typing import TYPE_CHECKING, Any

from actors.cluster import cluster, named_address
from actors.inference import InferenceWorker
from actors.screening import ScreeningWorker
from schemas.engines import MLP
from schemas.errors import InputError
from screen.pipeline.context import Context
from screen.pipeline.survey import Surveyed

if TYPE_CHECKING:
    from actors.pool import Pool

_WORKER_BYTES = 700 << 20
# Starting and stopping a cluster takes about as long as this much work.
_QUICK_SECONDS = 6.0


class Workers:
    """Either way the files are the same. A job that names its `workers` always has a cluster.

    A cluster, once started, stays until `stack` closes.
    """

    def __init__(self, context: Context, stack: ExitStack, cpu_inference_actors: int = 0) -> None:
        self._context = context
        self._stack = stack
        self._cpu_inference_actors = cpu_inference_actors
        self._here = ScreeningWorker(context, [])
        job = context.job
        self._needs_cluster = bool(
            named_address(job.address)
            or job.workers
            or job.device == "cuda"
            or cpu_inference_actors
        )

    def surveys(self) -> Iterator[Surveyed]:
        library = self._context.library
        tasks = enumerate(library.blocks())
        n_seen = 0
        for task in tasks:
            n_expected = max(n_seen, self._context.job.max_molecules or 0)
            if self._needs_cluster or n_expected >= library.n_quick:
                yield from self._pool.ordered("survey", chain([task], tasks))
                return
            surveyed = self._here.survey(*task)
            n_seen += surveyed.n_candidates
            yield surveyed

    def shards(
        self, tasks: list[tuple[Any, ...]], seconds: float
    ) -> Iterable[tuple[int, dict[str, str]]]:
        """Each task's number and files. `seconds` is an estimate for all of them on one core."""
        if self._needs_cluster or (seconds > _QUICK_SECONDS and len(tasks) > 1):
            return self._pool.unordered("screen", tasks)
        return enumerate(self._screen_here(task) for task in tasks)

    def _screen_here(self, task: tuple[Any, ...]) -> dict[str, str]:
        from screen.engines.devices import one_thread

        # As in an actor. More threads would round differently.
        with one_thread():
            return self._here.screen(*task)

    @cached_property
    def _pool(self) -> "Pool":
        context = self._context
        self._needs_cluster = True
        environment = self._stack.enter_context(cluster(context.job.address))
        from actors.pool import Pool

        hosts = _inference_hosts(context, environment, self._cpu_inference_actors)
        build = partial(ScreeningWorker, context, hosts)
        pool = Pool(build, context.job.workers, environment, worker_bytes=_WORKER_BYTES)
        if not all(pool.on_each("sees_output")):
            raise InputError(
                f"some workers cannot see {context.folder}: write to a shared folder, or to s3://"
            )
        return pool


def _inference_hosts(context: Context, environment: dict[str, str], n_on_cpu: int) -> list[Any]:
    """One actor for each GPU that torch can use."""
    from actors.pool import ask, count_free_gpus, start_host

    job = context.job
    uses_gpu = job.device != "cpu" and context.coverage and MLP in context.coverage.domains
    build = partial(InferenceWorker, job.model, "cuda")
    # A restart would wait for ever if the GPU's node is lost.
    started = [
        start_host(build, environment, num_gpus=1, max_restarts=0)
        for _ in range(count_free_gpus() if uses_gpu else 0)
    ]
    hosts = [host for host in started if ask(host, "is_ready")]
    if job.device == "cuda" and not hosts:
        why = (
            "no node has a CUDA GPU that is free, and that torch can use"
            if uses_gpu
            else "in a job, only the MLP runs on a GPU"
        )
        raise InputError(f"device cuda: {why}; use cpu or auto")
    return hosts + [
        start_host(partial(InferenceWorker, job.model, "cpu"), environment) for _ in range(n_on_cpu)
    ]

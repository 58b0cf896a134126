"""Running a screening job from start to finished database."""

import uuid
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any

import polars as pl

from actors.cluster import cluster
from actors.inference import InferenceWorker
from actors.screening import MARKER, ScreeningWorker
from schemas.bands import BAND_WINDOWS_UM, EMISSION_ENERGY_EV
from schemas.columns import TABLE_COLUMNS
from schemas.convention import describe_convention
from schemas.engines import MLP, PHYSICS, ROWS_PER_SHARD
from schemas.errors import InputError
from schemas.job import Job
from schemas.manifest import Manifest
from screen.database import layout
from screen.database.folder import Folder
from screen.database.writer import Writer, claim
from screen.engines.domain import Coverage
from screen.engines.model import Model
from screen.formats.outputs import file_checksum
from screen.pipeline.context import Context
from screen.pipeline.libraries.library import Library
from screen.pipeline.plan import make_plan
from screen.support.progress import Report, silent

if TYPE_CHECKING:
    from actors.pool import Pool

_S3_PATIENCE_SECONDS = 600.0
_WORKER_BYTES = 600 << 20
# With this share of the molecules, the physics engine takes ten times as long as the MLP.
_SLOW_SHARE = 0.05


def run(job: Job, report: Report = silent, cpu_inference_actors: int = 0) -> Manifest:
    """Write the job's database, or finish or repair the one that it began earlier.

    `cpu_inference_actors` runs the GPU's layout of actors on a machine without one.
    """
    context = job_context(job)
    with claim(context.folder, job_manifest(context)) as writer:
        if writer.manifest.complete:
            return writer.manifest
        context.work.write(MARKER, b"")
        with cluster(job.address) as environment:
            from actors.pool import Pool

            hosts = _inference_hosts(context, environment, cpu_inference_actors)
            build = partial(ScreeningWorker, context, hosts)
            fill(
                context,
                writer,
                Pool(build, job.workers, environment, worker_bytes=_WORKER_BYTES),
                report,
            )
        writer.finish()
        return writer.manifest


def fill(context: Context, writer: Writer, pool: "Pool", report: Report = silent) -> None:
    """Survey, plan, and screen the shards that are missing."""
    if not all(pool.on_each("sees_output")):
        raise InputError(
            f"some workers cannot see {context.folder}: write to a shared folder, or to s3://"
        )
    plan = make_plan(context, pool.ordered("survey", enumerate(context.library.blocks())), report)
    of_rows = {"input_line": pl.Int64()} | plan.user_columns if context.library.has_rows else {}
    columns = writer.record_plan(plan.summary, plan.files, pl.Schema(TABLE_COLUMNS | of_rows))
    missing = writer.missing_shards
    n_spectra = plan.summary.n_spectra

    def report_spectra() -> None:
        report(
            "spectra",
            min(len(writer.manifest.shards) * context.rows_per_shard, n_spectra),
            n_spectra,
        )

    report_spectra()
    for number, files in pool.unordered(
        "screen", ((index, plan.user_columns, columns) for index in missing)
    ):
        writer.record_shard(missing[number], files)
        report_spectra()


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


def job_manifest(context: Context) -> Manifest:
    job = context.job
    identity = context.job.identity()
    if (source := job.input or job.dft) is not None:
        if not source.is_file():
            raise InputError(f"{source} is not a file")
        # A file that cannot be read should say so before a cluster starts.
        next(iter(context.library.blocks()), None)
        identity["input_sha256"] = file_checksum(source)
    return Manifest(
        job=identity,
        model_hash=context.model_hash,
        engine_hash=context.model_hash and Model(job.model).engine_hash(job.engine),
        frequency_convention=describe_convention(context.level),
        band_windows_um=BAND_WINDOWS_UM,
        emission_energy_ev=EMISSION_ENERGY_EV,
        rows_per_shard=context.rows_per_shard,
    )


def job_context(job: Job) -> Context:
    if job.out is None:
        raise InputError("out: name the database to write, with --out")
    folder = replace(Folder.at(job.out), patience_seconds=_S3_PATIENCE_SECONDS)
    coverage = level = model_hash = None
    if job.dft is None:
        model = Model(job.model)
        coverage = model.coverage(job.engine)
        model_hash = model.hash
        level = model.level(job.engine, job.level)
        if unknown := sorted(set(job.charges or ()) - set(coverage.charges)):
            raise InputError(f"the model has not learned charge {unknown[0]}")
        # Workers have another working directory.
        job = job.model_copy(update={"model": job.model and model.folder})
    work = folder.below(f"{layout.WORK}/{uuid.uuid4().hex}")
    library = _library(job)
    shard_rows = ROWS_PER_SHARD[PHYSICS if _is_slow(job, library, coverage) else MLP]
    return Context(job, library, coverage, level, model_hash, shard_rows, folder, work)


def _is_slow(job: Job, library: Library, coverage: Coverage | None) -> bool:
    """Whether the physics engine will do most of the work, to judge by the first block."""
    if coverage is None or len(coverage.domains) == 1:
        return coverage is not None and PHYSICS in coverage.domains
    if not (job.input and job.input.is_file()) and not job.changes_benzenoids:
        return False
    for block in library.blocks():
        molecules = library.candidates(block)[1]
        assert molecules is not None
        return coverage.needs_physics(molecules["groups"]).sum() > _SLOW_SHARE * len(molecules)
    return False


def _library(job: Job) -> Library:
    if job.max_hexagons is not None:
        from screen.pipeline.libraries.enumerated import Enumerated

        return Enumerated(job.max_hexagons, job)
    if job.input is not None:
        from screen.pipeline.libraries.user_file import UserFile

        return UserFile(job.input, job.smiles_column, job.charge_column)
    if job.dft is not None:
        from screen.pipeline.libraries.calculated import Calculated

        return Calculated(job.dft)
    from screen.pipeline.libraries.sampled import Sampled

    return Sampled(job)

"""Running a screening job from start to finished database."""

import uuid
from contextlib import ExitStack
from dataclasses import replace

import polars as pl

from actors.screening import MARKER
from jobs.workers import Workers
from schemas.bands import BAND_WINDOWS_UM, EMISSION_ENERGY_EV
from schemas.columns import TABLE_COLUMNS
from schemas.convention import describe_convention
from schemas.derivatives import CHANGE_NAMES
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

_S3_PATIENCE_SECONDS = 600.0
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
        with ExitStack() as stack:
            fill(context, writer, Workers(context, stack, cpu_inference_actors), report)
        writer.finish()
        return writer.manifest


def fill(context: Context, writer: Writer, workers: Workers, report: Report = silent) -> None:
    """Survey, plan, and screen the shards that are missing."""
    plan = make_plan(context, workers.surveys(), report)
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
    tasks = [(index, plan.user_columns, columns) for index in missing]
    seconds = plan.seconds * len(missing) / writer.manifest.n_shards
    for number, files in workers.shards(tasks, seconds):
        writer.record_shard(missing[number], files)
        report_spectra()


def job_manifest(context: Context) -> Manifest:
    job = context.job
    identity = context.job.identity()
    if (source := job.file) is not None:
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
    if job.derivatives_of:
        return True
    if job.has_only_benzenoids or (job.file and not job.file.is_file()):
        return False
    for block in library.blocks():
        molecules = library.candidates(block)[1]
        assert molecules is not None
        return coverage.needs_physics(molecules["groups"]).sum() > _SLOW_SHARE * len(molecules)
    return False


def _library(job: Job) -> Library:
    if job.max_hexagons or job.max_hydrogens or job.formula:
        from screen.pipeline.libraries.enumerated import Enumerated

        return Enumerated(job)
    if job.input is not None:
        from screen.pipeline.libraries.user_file import UserFile

        return UserFile(job.input, job.smiles_column, job.charge_column)
    if job.derivatives_of is not None:
        from screen.pipeline.libraries.derived import Derived

        changes = (job.groups or list(CHANGE_NAMES), job.max_substitutions or 1)
        return Derived(job.derivatives_of, *changes, job.smiles_column, job.charge_column)
    if job.dft is not None:
        from screen.pipeline.libraries.calculated import Calculated

        return Calculated(job.dft)
    from screen.pipeline.libraries.sampled import Sampled

    return Sampled(job)

"""Running a screening job from start to finished database."""

import uuid
from functools import partial

from actors.cluster import cluster
from actors.screening import MARKER, ScreeningWorker
from schemas.convention import describe_convention
from schemas.errors import InputError
from schemas.job import Job
from schemas.manifest import Manifest
from screen.database import layout
from screen.database.folder import Folder, file_checksum
from screen.database.writer import Writer, claim, new_manifest
from screen.libraries.library import Library
from screen.models.folder import Model
from screen.pipeline.context import Context
from screen.pipeline.plan import make_plan
from screen.progress import Report, silent

# A shard is what an interruption can lose, so each takes at most a minute or so.
ROWS_PER_SHARD = {"mlp": 32768, "physics": 512}


def run(job: Job, report: Report = silent) -> Manifest:
    """Write the job's database, or finish or repair the one that it began earlier."""
    context = _context(job)
    identity = job.identity()
    if (source := job.input or job.dft) is not None:
        identity["input_sha256"] = file_checksum(source)
        # A file that cannot be read should say so before a cluster starts.
        next(iter(context.library.blocks()), None)
    convention = describe_convention(context.level)
    manifest = new_manifest(identity, context.model_hash, convention, context.rows_per_shard)
    with claim(context.folder, manifest) as writer:
        if not writer.manifest.complete:
            _fill(context, writer, report)
            writer.finish()
        return writer.manifest


def _fill(context: Context, writer: Writer, report: Report) -> None:
    job = context.job
    context.work.write(MARKER, b"")
    with cluster(job.address) as environment:
        from actors.pool import Pool

        pool = Pool(partial(ScreeningWorker, context), job.workers, environment)
        if not all(pool.on_each("sees_output")):
            raise InputError(
                f"some workers cannot see {context.folder}: write to a shared folder, or to s3://"
            )
        plan = make_plan(
            context, pool.ordered("survey", enumerate(context.library.blocks())), report
        )
        writer.record_plan(plan.summary, plan.files)
        missing, n_spectra = writer.missing_shards, plan.summary.n_spectra

        def report_spectra() -> None:
            report(
                "spectra",
                min(len(writer.manifest.shards) * context.rows_per_shard, n_spectra),
                n_spectra,
            )

        report_spectra()
        for number, files in pool.unordered(
            "screen", ((index, plan.user_columns) for index in missing)
        ):
            writer.record_shard(missing[number], files)
            report_spectra()


def _context(job: Job) -> Context:
    if job.out is None:
        raise InputError("out: name the database to write, with --out")
    folder = Folder.at(job.out)
    domain = level = model_hash = None
    if job.dft is None:
        model = Model(job.model)
        domain, model_hash = model.engine_card(job.engine).domain, model.hash
        level = model.level(job.engine, job.level)
        if unknown := sorted(set(job.charges or ()) - set(domain)):
            raise InputError(f"the model has not learned charge {unknown[0]}")
        # Workers have another working directory.
        job = job.model_copy(update={"model": job.model and model.folder})
    work = Folder(folder.path(f"{layout.WORK}/{uuid.uuid4().hex}"))
    return Context(
        job, _library(job), domain, level, model_hash, ROWS_PER_SHARD[job.engine], folder, work
    )


def _library(job: Job) -> Library:
    if job.max_hexagons is not None:
        from screen.libraries.enumerated import Enumerated

        return Enumerated(job.max_hexagons, job)
    if job.input is not None:
        from screen.libraries.user_file import UserFile

        return UserFile(job.input, job.smiles_column)
    if job.dft is not None:
        from screen.libraries.calculated import Calculated

        return Calculated(job.dft)
    from screen.libraries.sampled import Sampled

    return Sampled(job)

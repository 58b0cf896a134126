from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from jobs.commands import groups, options
from jobs.commands.output import print_fields
from jobs.commands.progress import progress

_PER_MOLECULE = "in each sampled molecule."


def command(
    *,
    job_file: Annotated[
        Path | None, Argument(metavar="[JOB.toml]", help="Options override it.")
    ] = None,
    out: Annotated[str | None, Option(metavar="DB", help="The database to write.")] = None,
    benzenoids: groups.Benzenoids,
    sample: Annotated[
        int | None, Option(help="Draw this many distinct molecules; needs --carbons.")
    ] = None,
    input: options.Input = None,
    derivatives: groups.Derivatives,
    dft: Annotated[
        Path | None, Option(help="Store the DFT spectra of a table from `import`.")
    ] = None,
    columns: groups.FileColumns,
    seed: Annotated[int | None, Option(help="The sampler's seed; 0 by default.")] = None,
    edge_nitrogen: Annotated[
        str | None, Option(metavar="MIN:MAX", help=f"N for CH {_PER_MOLECULE}")
    ] = None,
    inner_nitrogen: Annotated[
        str | None, Option(metavar="MIN:MAX", help=f"N for C {_PER_MOLECULE}")
    ] = None,
    pentagons: Annotated[
        str | None, Option(metavar="MIN:MAX", help=f"Five-rings {_PER_MOLECULE}")
    ] = None,
    filters: groups.Filters,
    limit: Annotated[int | None, Option(help="Stop after this many molecules.")] = None,
    select: Annotated[int | None, Option(help="Keep this many, far apart in Perron root.")] = None,
    select_within: options.Within = None,
    charges: options.Charges = None,
    engine: options.Engine = None,
    model: options.Model = None,
    level: options.Level = None,
    workers: options.Workers = None,
    device: options.Device = None,
    address: options.Address = None,
    as_json: options.Json = False,
) -> None:
    """Screen a library into a database. The same command resumes or repairs it."""
    from schemas.job import load_job

    job = load_job(
        job_file,
        out=out,
        **benzenoids,
        sample=sample,
        input=input,
        **derivatives,
        dft=dft,
        **columns,
        seed=seed,
        edge_nitrogen=edge_nitrogen,
        inner_nitrogen=inner_nitrogen,
        pentagons=pentagons,
        **filters,
        limit=limit,
        select=select,
        select_within=select_within,
        charges=charges,
        engine=engine,
        model=model,
        level=level,
        workers=workers,
        device=device,
        address=address,
    )
    from jobs.screening import run

    with progress() as report:
        summary = run(job, report).summary
    assert summary is not None
    print_fields({"database": job.out} | summary.described(), as_json)

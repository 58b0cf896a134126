from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from jobs.commands import options
from jobs.commands.output import print_json, print_table
from jobs.commands.progress import progress
from schemas.errors import InputError, JobError

# More than this is years of computing, and more likely a forgotten --limit.
_MAX_ROWS = 10_000


def command(
    out: Annotated[Path, Option(help="The .parquet table of results, or the folder for --inputs.")],
    smiles: Annotated[list[str] | None, Argument(metavar="[SMILES...]")] = None,
    db: Annotated[str | None, Option(help="Take the molecules from this database.")] = None,
    where: options.Where = None,
    sort: options.Sort = None,
    limit: options.Limit = None,
    charges: Annotated[
        str | None,
        Option("--charges", "--charge", help="Some of -1,0,1,2; by default each row's own."),
    ] = None,
    dipoles_only: Annotated[
        bool, Option("--dipoles-only", help="Stop before the Hessian.")
    ] = False,
    inputs: Annotated[str | None, Option(help="Only write input files: gaussian or orca.")] = None,
    workers: options.Workers = None,
    threads: Annotated[int, Option(min=1, help="Threads for each calculation.")] = 1,
    address: options.Address = None,
    as_json: options.Json = False,
) -> None:
    """Compute B3LYP/4-31G spectra with PySCF, or write Gaussian or ORCA inputs."""
    import screen
    from schemas.job import parse_charges
    from screen.dft.tasks import make_tasks

    given = None if charges is None else parse_charges(charges)
    if bool(smiles) == bool(db) or (smiles and (where or sort or limit)):
        raise InputError("give SMILES, or --db with --where, --sort and --limit")
    if db:
        limit = min(limit or _MAX_ROWS + 1, _MAX_ROWS + 1)
        rows = screen.open(db).query(where, columns="smiles, charge", sort=sort, limit=limit)
        if not 0 < len(rows) <= _MAX_ROWS:
            raise InputError(
                f"the selection must have 1 to {_MAX_ROWS:,} rows: see --where and --limit"
            )
        tasks = make_tasks(
            rows["smiles"].to_list(), [given or [q] for q in rows["charge"]], dipoles_only
        )
    else:
        tasks = make_tasks(smiles or [], [given] * len(smiles or []), dipoles_only)
    if inputs:
        from screen.dft.input_files import write_inputs

        paths = write_inputs(tasks, inputs, out)
        return print_json(paths) if as_json else print(*paths, sep="\n")
    from jobs.dft import run_dft

    with progress() as report:
        results = run_dft(tasks, out, workers, threads, address, report)
    print_table(
        results["charge", "multiplicity", "status", "wall_seconds", "smiles", "reason"], as_json
    )
    if n_failed := (results["status"] != "ok").sum():
        raise JobError(f"{n_failed} of {len(results)} calculations failed; {out} has the reasons")

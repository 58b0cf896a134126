from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from jobs.commands import groups, options
from jobs.commands.output import note, note_left_out, print_json, print_table
from jobs.commands.progress import progress
from schemas.errors import InputError, JobError, refuse_options

if TYPE_CHECKING:
    from screen.dft.tasks import Request

_SHOWN = ("charge", "multiplicity", "level", "status", "wall_seconds", "smiles", "reason")


def command(
    *,
    out: Annotated[Path, Option(help="The .parquet table of results, or the folder for --inputs.")],
    molecules: options.Molecules = None,
    input: options.Input = None,
    columns: groups.FileColumns,
    db: Annotated[str | None, Option(help="Take the molecules from this database.")] = None,
    selection: groups.Selection,
    charges: options.OwnCharges = None,
    multiplicity: Annotated[
        int | None, Option(min=1, help="By default the lowest of the likely spin states.")
    ] = None,
    level: Annotated[
        str | None, Option(help="b3lyp/6-31g* (the default) or b3lyp/4-31g; with --db, the rows'.")
    ] = None,
    dipoles_only: Annotated[
        bool, Option("--dipoles-only", help="Stop before the Hessian.")
    ] = False,
    retry_failed: Annotated[
        bool, Option("--retry-failed", help="Run again what the table has as failed.")
    ] = False,
    inputs: Annotated[str | None, Option(help="Only write input files: gaussian or orca.")] = None,
    route: Annotated[str | None, Option(help="For --inputs: your own line of keywords.")] = None,
    memory: Annotated[
        float | None, Option(min=0.5, max=1e5, help="For --inputs: GB for each; 2 a core.")
    ] = None,
    overwrite: options.Overwrite = False,
    workers: Annotated[
        int | None, Option(min=1, help="Calculations at once; as many as fit by default.")
    ] = None,
    threads: Annotated[
        int | None,
        Option("--threads", "--cores", min=1, help="Cores for each; 1, or 8 for --inputs."),
    ] = None,
    address: options.Address = None,
    as_json: options.Json = False,
) -> None:
    """Compute B3LYP spectra with PySCF, or write Gaussian or ORCA inputs."""
    if inputs is None:
        refuse_options("goes with --inputs", route=route, memory=memory, overwrite=overwrite)
    else:
        refuse_options(
            "does not go with --inputs",
            dipoles_only=dipoles_only,
            retry_failed=retry_failed,
            address=address,
        )
    if route is not None:
        refuse_options("does not go with --route, which names its own", level=level)
    from screen.dft.tasks import make_tasks

    listed, path = options.smiles_or_file(molecules, input, **columns)
    if [bool(listed), path is not None, db is not None].count(True) != 1:
        raise InputError("give SMILES, one file, or --db")
    if db is None:
        refuse_options("goes with --db", **selection)
    # A route has its own level, so the rows' levels do not matter.
    chosen_level = level if route is None else "b3lyp/4-31g"
    requests = _requests(listed, path, columns, db, selection, charges, chosen_level)
    tasks = make_tasks(requests, multiplicity, dipoles_only)
    if inputs is not None:
        from screen.dft.input_files import DEFAULT_CORES, Cluster, write_inputs

        cluster = Cluster(threads or DEFAULT_CORES, memory, max_running=workers, route=route)
        written = write_inputs(tasks, inputs, out, cluster, overwrite)
        note(f"To run them all: cd {out} && sbatch {written.script.name}")
        return print_json(written.inputs) if as_json else print(*written.inputs, sep="\n")
    from jobs.dft import run_dft

    with progress() as report:
        results = run_dft(tasks, out, workers, threads or 1, address, report, retry_failed)
    print_table(results.select(_SHOWN), as_json)
    if n_failed := (results["status"] != "ok").sum():
        raise JobError(f"{n_failed} of {len(results)} calculations failed; {out} has the reasons")


def _requests(
    smiles: list[str],
    path: Path | None,
    columns: dict[str, str],
    db: str | None,
    selection: dict[str, Any],
    charges_text: str | None,
    level: str | None,
) -> "list[Request]":
    import screen
    from schemas.convention import DEFAULT_LEVEL
    from schemas.job import parse_charges
    from screen.database.selection import Selection
    from screen.dft.selection import from_database, from_file
    from screen.dft.tasks import Request

    charges = None if charges_text is None else parse_charges(charges_text)
    if db is not None:
        return from_database(screen.open(db), Selection(**selection), charges, level)
    if path is None:
        return [Request(text, charges, level or DEFAULT_LEVEL) for text in smiles]
    requests, left_out = from_file(path, charges, level, **columns)
    note_left_out(left_out.items())
    if not requests:
        raise InputError(f"{path} has no usable row")
    return requests

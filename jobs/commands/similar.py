from pathlib import Path
from typing import Annotated

from typer import Option

from jobs.commands import groups, options
from jobs.commands.output import print_table

_SHOWN = ("distance", "molecule_id", "user_name", "formula", "charge", "expected_error", "smiles")


def command(
    *,
    database: options.Database,
    molecule_id: Annotated[
        int | None, Option("--id", min=0, max=2**62, help="A stored molecule.")
    ] = None,
    smiles: Annotated[str | None, Option(help="A molecule, stored or not.")] = None,
    spectrum: Annotated[Path | None, Option(help="An observed or exported spectrum.")] = None,
    charge: Annotated[
        int | None, Option(min=-1, max=2, help="The given molecule's charge.")
    ] = None,
    metric: Annotated[str | None, Option(help="emd (the default) or cosine.")] = None,
    window: Annotated[
        str, Option(metavar="MIN:MAX", help="Wavelengths to compare, in µm.")
    ] = "5.8:20",
    where: options.Where = None,
    limit: options.Limit = 10,
    model: options.OtherModel = None,
    reading: groups.Reading,
    assumptions: groups.Assumptions,
    as_json: options.Json = False,
) -> None:
    """Rank the stored spectra by their distance from one spectrum."""
    target = options.given(
        molecule_id=molecule_id, smiles=smiles, spectrum=spectrum, charge=charge, model=model
    )
    ranking = options.given(
        metric=metric, window_um=options.parse_interval(window), where=where, limit=limit
    )
    import screen

    rows = screen.open(database).similar(**target, **ranking, **reading, **assumptions)
    print_table(
        rows if as_json else rows[[name for name in _SHOWN if name in rows.columns]], as_json
    )

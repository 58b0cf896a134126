from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from jobs.commands import options
from jobs.commands.output import print_fields, print_json
from jobs.commands.progress import progress
from schemas.errors import InputError

_EXAMPLES = 5


def command(
    files: Annotated[
        list[Path], Argument(metavar="FILE...", help="PAHdb XML, program outputs, Parquet.")
    ],
    out: Annotated[Path, Option(metavar="TABLE.parquet")],
    scale: Annotated[
        str | None,
        Option(help="For program outputs: one factor, or three split at 1111 and 2500 cm-1."),
    ] = None,
    level: Annotated[
        str | None, Option(help="For program outputs that do not state their level.")
    ] = None,
    bin_width: Annotated[
        str | None, Option(help="For line lists: cm-1, or knuth. 11.88 by default.")
    ] = None,
    exclusions: Annotated[bool, Option(help="Drop de- and hyper-hydrogenated molecules.")] = True,
    overwrite: options.Overwrite = False,
    as_json: options.Json = False,
) -> None:
    """Build one training table from reference spectra."""
    from screen.formats.outputs import Output
    from screen.formats.references.importing import import_references
    from screen.formats.saving import save_tables

    if out.suffix.lower() != ".parquet":
        raise InputError(f"{out}: name a .parquet file")
    output = Output(out, overwrite)
    output.check()
    try:
        factors = None if scale is None else [float(part) for part in scale.split(",")]
    except ValueError:
        raise InputError(
            f"scale takes numbers such as 0.96 or 0.96,0.95,0.96, not {scale}"
        ) from None
    with progress() as report:
        imported = import_references(files, factors, level, bin_width, exclusions, report)
    save_tables([imported.table], output)
    summary = {
        "table": str(out),
        "n_rows": len(imported.table),
        "n_dropped": len(imported.dropped),
        "bin_width": round(imported.bin_width, 3),
        "scale_factors": imported.scale_factors or None,
    }
    if as_json:
        return print_json(summary | {"dropped": imported.dropped.to_dicts()})
    print_fields(summary, as_json=False)
    for (reason,), rows in imported.dropped.group_by("reason", maintain_order=True):
        examples = ", ".join(map(str, rows["source_id"].head(_EXAMPLES))) + ", …" * (
            len(rows) > _EXAMPLES
        )
        print(f"dropped {len(rows):,}: {reason} ({examples})")

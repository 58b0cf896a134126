from typing import Annotated

from typer import Argument, Option

from jobs.commands import options
from jobs.commands.output import print_fields
from jobs.commands.progress import progress


def command(
    databases: Annotated[list[str], Argument(metavar="DB...", help="Folders, or s3:// URLs.")],
    out: Annotated[str, Option(metavar="DB", help="The database to write.")],
    as_json: options.Json = False,
) -> None:
    """Join databases, with each molecule, charge and level once. The same command resumes."""
    import screen

    with progress() as report:
        summary = screen.merge(databases, out, report)
    print_fields({"database": out} | summary.described(), as_json)

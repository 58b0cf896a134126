from jobs.commands import options
from jobs.commands.output import print_fields


def command(database: options.Database, as_json: options.Json = False) -> None:
    """Say what a database holds, and how it was made."""
    import screen

    print_fields(screen.open(database).info(), as_json)

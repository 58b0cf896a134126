from jobs.commands import options
from jobs.commands.output import print_json
from schemas.errors import InputError


def command(database: options.Database, as_json: options.Json = False) -> None:
    """Check every file of a database against its checksum."""
    import screen

    opened = screen.open(database)
    damaged = opened.verify()
    complete = opened.manifest.complete
    if as_json:
        print_json({"ok": complete and not damaged, "complete": complete, "damaged": damaged})
    else:
        for name, fault in damaged.items():
            print(f"{name}: {fault}")
        n_files = len(opened.manifest.checksums())
        print(f"{n_files - len(damaged):,} of {n_files:,} files are intact")
    if damaged or not complete:
        state = "damaged" if damaged else "unfinished"
        raise InputError(f"{database} is {state}: run the command that made it again")

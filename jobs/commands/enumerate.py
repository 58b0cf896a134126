import sys
from typing import Annotated

from typer import Option

from jobs.commands import groups, options
from jobs.commands.output import print_json
from schemas.errors import InputError


def command(
    *,
    benzenoids: groups.Benzenoids,
    count: Annotated[bool, Option("--count", help="Print only the number of each size.")] = False,
    filters: groups.Filters,
    limit: options.Limit = None,
    as_json: options.Json = False,
) -> None:
    """List the SMILES of all benzenoids, smallest first, or count them."""
    from schemas.job import load_job
    from screen.pipeline.libraries.enumerated import Enumerated, count_benzenoids, list_benzenoids

    if not benzenoids:
        raise InputError("give one of --max-hexagons, --max-hydrogens and --formula")
    job = load_job(None, **benzenoids, limit=limit, **filters)
    if count:
        counts = count_benzenoids(job)
        if as_json:
            return print_json({"counts": counts, "total": sum(counts.values())})
        measure = Enumerated(job).size_measure
        print(f"{measure}  benzenoids")
        for size, number in (counts | {"total": sum(counts.values())}).items():
            print(f"{size:>{len(measure)}}  {number:>10}")
    elif as_json:
        print_json([text.decode() for batch in list_benzenoids(job) for text in batch])
    else:
        for batch in list_benzenoids(job):
            sys.stdout.buffer.write(b"\n".join([*batch.tolist(), b""]))

"""Running DFT tasks side by side, into a table that survives an interruption."""

from pathlib import Path

import polars as pl

from actors.cluster import cluster
from actors.dft import DftWorker
from schemas.references import DFT_RESULT_COLUMNS
from screen.dft import require_pyscf
from screen.dft.memory import estimate_bytes
from screen.dft.results_table import ResultsTable
from screen.dft.tasks import Task
from screen.support.progress import Report, silent


def run_dft(
    tasks: list[Task],
    out: Path,
    workers: int | None = None,
    threads: int = 1,
    address: str | None = None,
    report: Report = silent,
    retry_failed: bool = False,
) -> pl.DataFrame:
    """Return the tasks' rows, without Hessians. Those that `out` has are not run again."""
    table = ResultsTable(out)
    pending = [
        task
        for task, row in zip(tasks, table.rows_for(tasks), strict=True)
        if row is None or (retry_failed and row["status"] != "ok")
    ]
    if pending:
        require_pyscf()
        table.require_writable()
        n_done = len(tasks) - len(pending)
        report("calculations", n_done, len(tasks))
        with cluster(address) as environment:
            from actors.pool import Pool

            pool = Pool(
                DftWorker,
                min(workers or len(pending), len(pending)),
                environment,
                threads,
                worker_bytes=max(map(estimate_bytes, pending)),
                has_long_tasks=True,
            )
            for _, row in pool.unordered("compute", ((task,) for task in pending)):
                table.add(row)
                n_done += 1
                report("calculations", n_done, len(tasks))
    return pl.DataFrame(table.rows_for(tasks), DFT_RESULT_COLUMNS).drop("hessian")

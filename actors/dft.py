"""The worker of a DFT job."""

from typing import Any

from screen.dft.tasks import Task


class DftWorker:
    def compute(self, task: Task) -> dict[str, Any]:
        # PySCF fixes its number of threads when it is imported, which must be in the actor.
        from screen.dft.compute import compute

        return compute(task)

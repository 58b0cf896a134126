"""The worker of a DFT job."""

import json
import signal
import subprocess
import sys
from dataclasses import asdict
from typing import Any

from screen.dft.memory import estimate_bytes
from screen.dft.results_table import failed_row
from screen.dft.tasks import Task
from screen.support.allocation import memory_bytes


class DftWorker:
    def compute(self, task: Task) -> dict[str, Any]:
        """Each calculation has a process of its own, so that even a crash costs only its row."""
        needed = estimate_bytes(task)
        allowed = memory_bytes()
        if needed > allowed:
            return failed_row(
                task,
                f"it needs about {needed / 1e9:.0f} GB of memory, and this machine allows "
                f"{allowed / 1e9:.0f}: use a larger one, or --inputs",
            )
        done = subprocess.run(
            [sys.executable, "-P", "-m", "screen.dft.compute"],
            input=json.dumps(asdict(task)),
            capture_output=True,
            text=True,
            check=False,
        )
        if done.returncode == 0:
            return json.loads(done.stdout.splitlines()[-1])
        if done.returncode < 0:
            cause = signal.strsignal(-done.returncode)
        else:
            cause = done.stderr.strip().rpartition("\n")[2]
        return failed_row(task, f"its process died: {cause}")

"""A small process that cleans up after an embedded cluster, however its driver ends.

Ray's processes die with their parents, except for agents that are still starting: those wait
for minutes. They are known by a variable that only this cluster's processes inherit.
"""

import contextlib
import os
import shutil
import subprocess
import sys
import time
from collections.abc import Iterator

_MARK = "PAHSCREEN_EMBEDDED_CLUSTER"


@contextlib.contextmanager
def reaped(folder: str) -> Iterator[dict[str, str]]:
    """Yield the variables to start the cluster with, whose own temporary folder this is."""
    # The reaper acts when its input closes, which the system does even after SIGKILL. In a
    # session of its own, it outlives a Ctrl-C.
    with subprocess.Popen(
        [sys.executable, "-P", __file__, folder], stdin=subprocess.PIPE, start_new_session=True
    ):
        # Ray's processes would otherwise write their titles over their environment, mark and all.
        yield {_MARK: folder, "SPT_NOENV": "1"}


def _reap(folder: str) -> None:
    import psutil

    sys.stdin.read()
    while leftovers := [
        process
        for process in psutil.process_iter(["environ"])
        if process.pid != os.getpid() and (process.info["environ"] or {}).get(_MARK) == folder
    ]:
        for process in leftovers:
            with contextlib.suppress(psutil.NoSuchProcess):
                process.kill()
        time.sleep(0.05)
    shutil.rmtree(folder, ignore_errors=True)


if __name__ == "__main__":
    _reap(sys.argv[1])

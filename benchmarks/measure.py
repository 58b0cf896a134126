"""Wall time and memory of a whole process tree."""

import contextlib
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import psutil

from schemas.errors import JobError

_SECONDS_BETWEEN_SAMPLES = 0.5


class Measured(NamedTuple):
    """`total_mb` adds the proportional set sizes of all processes; `own_mb` is the first
    one's peak.
    """

    seconds: float
    total_mb: float
    own_mb: float
    own_cpu_seconds: float
    output: str


def pahscreen(*arguments: object) -> Measured:
    return python("from jobs.cli import main; main()", *arguments)


def python(code: str, *arguments: object) -> Measured:
    """Run the code in a fresh interpreter, as a user's command would be."""
    # The kernel's own high-water mark misses no peak, however short.
    reporting = (
        "import atexit, resource, sys\n"
        "def report():\n"
        "    own = resource.getrusage(resource.RUSAGE_SELF)\n"
        "    peak = [line.split()[1] for line in open('/proc/self/status') if 'VmHWM' in line]\n"
        "    print('\\n', peak[0], own.ru_utime + own.ru_stime, file=sys.stderr)\n"
        "atexit.register(report)\n"
    )
    command = [sys.executable, "-P", "-c", reporting + code, *map(str, arguments)]
    peaks = [0]
    ended = threading.Event()
    with tempfile.TemporaryFile("w+") as out, tempfile.TemporaryFile("w+") as err:
        started = time.perf_counter()
        process = subprocess.Popen(command, stdout=out, stderr=err)
        watcher = threading.Thread(target=_watch, args=(psutil.Process(process.pid), peaks, ended))
        watcher.start()
        try:
            failed = process.wait()
            seconds = time.perf_counter() - started
        finally:
            ended.set()
            watcher.join()
        out.seek(0)
        err.seek(0)
        output = out.read()
        notes = err.read()
    if failed:
        raise JobError(f"{' '.join(map(str, arguments)) or code} failed: {notes[-600:]}")
    own_kb, cpu_seconds = map(float, notes.split()[-2:])
    return Measured(
        seconds, max(max(peaks) / 1e6, own_kb * 1.024e-3), own_kb * 1.024e-3, cpu_seconds, output
    )


def _watch(process: psutil.Process, peaks: list[int], ended: threading.Event) -> None:
    while not ended.wait(_SECONDS_BETWEEN_SAMPLES):
        with contextlib.suppress(psutil.Error):
            if children := process.children(recursive=True):
                peaks.append(sum(each.memory_full_info().pss for each in [process, *children]))
                # Reading the memory maps of a whole cluster takes time from the job itself.
                ended.wait(4 * _SECONDS_BETWEEN_SAMPLES)


def best_of(work: Callable[[], Any], repeats: int = 3) -> float:
    """The least wall time in seconds, after one run that warms the caches."""
    times = []
    for _ in range(repeats + 1):
        started = time.perf_counter()
        work()
        times.append(time.perf_counter() - started)
    return min(times[1:])


def folder_gb(folder: Path) -> float:
    return sum(path.stat().st_size for path in folder.rglob("*") if path.is_file()) / 1e9

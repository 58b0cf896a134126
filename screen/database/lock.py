"""One writer for a folder at a time. A writer that was killed never blocks the next for long."""

import contextlib
import itertools
import logging
import threading
import time
import uuid
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path

from filelock import FileLock, Timeout

from schemas.errors import InputError, JobError
from screen.database.folder import Folder

_LOCK = ".lock"
_HEARTBEAT_SECONDS = 1.0
_MISSED_BEATS = 10
_LOG = logging.getLogger(__name__)

# Takes the seconds to wait for a server, and raises LockLostError unless the lock is still held.
Renewal = Callable[[float], None]


class LockLostError(JobError):
    """Another job holds the folder now, and this one must not touch it again."""


def is_lock(folder: Folder, name: str) -> bool:
    """A local lock is empty, so a user's own file of that name is told from it."""
    if Path(name).name != _LOCK:
        return False
    return not folder.is_local or not Path(folder.path(_LOCK)).stat().st_size


@contextlib.contextmanager
def exclusive(folder: Folder) -> Iterator[Renewal]:
    """Yield what to call before each step that only the holder may take."""
    with (_locked if folder.is_local else _leased)(folder) as renew:
        yield renew


def _busy(folder: Folder) -> InputError:
    return InputError(f"another job is writing {folder} now")


@contextlib.contextmanager
def _locked(folder: Folder) -> Iterator[Renewal]:
    """The system drops the lock when its holder dies, and never before."""
    Path(folder.root).mkdir(parents=True, exist_ok=True)
    try:
        lock = FileLock(folder.path(_LOCK)).acquire(blocking=False)
    except Timeout:
        raise _busy(folder) from None
    with lock:
        try:
            yield lambda _: None
        finally:
            folder.remove(_LOCK)


@contextlib.contextmanager
def _leased(folder: Folder) -> Iterator[Renewal]:
    lease = _Lease(folder)
    lease.take()
    released = threading.Event()

    def keep_alive() -> None:
        while not released.wait(_HEARTBEAT_SECONDS):
            with contextlib.suppress(InputError, JobError, OSError):
                lease.renew(patience_seconds=0)

    heart = threading.Thread(target=keep_alive, daemon=True)
    heart.start()
    try:
        yield lease.renew
    finally:
        released.set()
        heart.join()
        with contextlib.suppress(InputError, JobError, OSError):
            lease.release()


class _Lease:
    """A file in S3 that its holder keeps rewriting. One that stands still can be taken over.

    Every write succeeds only if the file is as the writer last saw it. So of two jobs that try,
    one wins, and a holder that was paused for too long finds out that it has lost.
    """

    def __init__(self, folder: Folder) -> None:
        self._folder = replace(folder, patience_seconds=0)
        self._token = uuid.uuid4().hex.encode()
        self._beats = itertools.count()
        self._version: str | None = None
        self._writing = threading.Lock()

    def take(self) -> None:
        self._version = self._folder.version(_LOCK)
        if self._version is not None:
            _LOG.warning("%s is locked: waiting to see whether its job is alive", self._folder)
            for _ in range(_MISSED_BEATS):
                time.sleep(_HEARTBEAT_SECONDS)
                if self._folder.version(_LOCK) != self._version:
                    raise _busy(self._folder)
        if not self._write(self._folder):
            raise _busy(self._folder)

    def renew(self, patience_seconds: float) -> None:
        with self._writing:
            if not self._write(replace(self._folder, patience_seconds=patience_seconds)):
                raise LockLostError(
                    f"another job took over {self._folder} while this one was paused or cut off"
                )

    def release(self) -> None:
        self.renew(patience_seconds=0)
        self._folder.remove(_LOCK)

    def _write(self, folder: Folder) -> bool:
        content = b"%s %d" % (self._token, next(self._beats))
        version = folder.write_if_unchanged(_LOCK, content, self._version)
        if version is None:
            # One of our own writes may have arrived, and only its answer have been lost.
            version = folder.version(_LOCK)
            if version is None or not folder.read(_LOCK).startswith(self._token):
                return False
        self._version = version
        return True

"""One writer for a folder at a time. A writer that was killed never blocks the next for long."""

import contextlib
import itertools
import threading
import time
import uuid
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from filelock import FileLock, Timeout

from schemas.errors import InputError
from screen.database.folder import Folder

LOCK = ".lock"
_HEARTBEAT_SECONDS, _MISSED_BEATS = 1.0, 10


@contextlib.contextmanager
def exclusive(folder: Folder) -> Iterator[None]:
    busy = InputError(f"another job is writing {folder} now")
    with (_locked if folder.is_local else _leased)(folder, busy):
        yield


@contextlib.contextmanager
def _locked(folder: Folder, busy: InputError) -> Iterator[None]:
    """The system drops the lock when its holder dies."""
    Path(folder.root).mkdir(parents=True, exist_ok=True)
    try:
        lock = FileLock(folder.path(LOCK)).acquire(blocking=False)
    except Timeout:
        raise busy from None
    with lock:
        try:
            yield
        finally:
            folder.remove(LOCK)


@contextlib.contextmanager
def _leased(folder: Folder, busy: InputError) -> Iterator[None]:
    """S3 has no locks. The holder keeps rewriting a file, and one that stands still is free."""
    folder = replace(folder, patience_seconds=0)

    def current() -> bytes | None:
        with contextlib.suppress(FileNotFoundError):
            return folder.read(LOCK)
        return None

    found = current()
    for _ in range(_MISSED_BEATS if found else 0):
        time.sleep(_HEARTBEAT_SECONDS)
        if current() != found:
            raise busy
    # Of two that start together, the one whose write came last goes on.
    token = uuid.uuid4().hex.encode()
    folder.write(LOCK, token)
    time.sleep(_HEARTBEAT_SECONDS)
    if current() != token:
        raise busy
    released = threading.Event()

    def keep_alive() -> None:
        for beat in itertools.count():
            if released.wait(_HEARTBEAT_SECONDS):
                return
            with contextlib.suppress(InputError, OSError):
                folder.write(LOCK, b"%s %d" % (token, beat))

    heart = threading.Thread(target=keep_alive, daemon=True)
    heart.start()
    try:
        yield
    finally:
        released.set()
        heart.join()
        with contextlib.suppress(InputError, OSError):
            folder.remove(LOCK)

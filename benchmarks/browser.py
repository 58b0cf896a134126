"""The explorer in a real browser, for its benchmark and its tests."""

import contextlib
import shutil
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from schemas.errors import InputError
from screen.support.extras import require_extra

_LAPTOP = {"width": 1366, "height": 768}
# Whatever is not on this machine has no address, so the browser can reach nothing else.
_OFFLINE = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"


@contextlib.contextmanager
def explorer(database: Path | str) -> Iterator[tuple[str, int]]:
    """Run the command, and yield its address and its process id."""
    command = [sys.executable, "-P", "-c", "from jobs.cli import main; main()", "explore"]
    arguments = [*command, str(database), "--no-browser"]
    with subprocess.Popen(arguments, stdout=subprocess.PIPE, text=True) as server:
        try:
            assert server.stdout is not None
            yield server.stdout.readline().strip(), server.pid
        finally:
            server.terminate()


@contextlib.contextmanager
def laptop_window() -> Iterator[Any]:
    """A Playwright browser context, in the Chromium that is on the path."""
    require_extra("test", "playwright")
    from playwright.sync_api import sync_playwright

    if not (chromium := shutil.which("chromium")):
        raise InputError("this needs `chromium` on the path")
    with sync_playwright() as playwright:
        browser: Any = playwright.chromium.launch(executable_path=chromium, args=[_OFFLINE])
        yield browser.new_context(viewport=_LAPTOP)


def settle(page: Any) -> None:
    """Wait until the list has an answer, and no panel is waiting for one."""
    page.locator("#list.failed, #list.empty, .card").first.wait_for()
    page.locator(".busy").first.wait_for(state="detached", timeout=120_000)

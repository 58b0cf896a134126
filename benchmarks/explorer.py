"""How long the explorer's page takes over the million, and the server's peak memory."""

import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import polars as pl

from benchmarks.browser import explorer, laptop_window, settle


def explore(database: Path, observed: Path) -> dict[str, pl.DataFrame]:
    rows = []
    with laptop_window() as window:
        page = window.new_page()
        started = time.perf_counter()
        with explorer(database) as (address, process_id):
            rows.append({"step": "print the address", "seconds": time.perf_counter() - started})
            for step, act in _steps(page, address, observed).items():
                started = time.perf_counter()
                act()
                settle(page)
                seconds = time.perf_counter() - started
                status = Path(f"/proc/{process_id}/status").read_text()
                peak_kb = int(status.split("VmHWM:")[1].split()[0])
                rows.append({"step": step, "seconds": seconds, "peak_mb": peak_kb * 1.024e-3})
    return {"explorer": pl.DataFrame(rows)}


def _steps(page: Any, address: str, observed: Path) -> dict[str, Callable[[], Any]]:
    def enter(selector: str, text: str) -> None:
        page.fill(selector, text)
        page.press(selector, "Enter")

    return {
        "open the page": lambda: page.goto(address),
        "filter, keeping most rows": lambda: enter("[name=least]", "30"),
        "sort": lambda: enter("[name=sort]", "6.2/7.7"),
        "show a spectrum": lambda: page.click(".choose"),
        "find similar": lambda: page.click(".card .link"),
        "back to all": lambda: page.click("#likeness button"),
        "filter, keeping few rows": lambda: page.select_option("[name=stability]", index=1),
        "predict a SMILES": lambda: enter("#predict input", "N#Cc1cccc2ccccc12"),
        "fit a spectrum": lambda: page.set_input_files("[name=files]", observed),
    }

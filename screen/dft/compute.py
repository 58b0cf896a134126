"""One DFT task, from a SMILES to a row of the results table.

As a program, it reads a task and writes its row, both as JSON.
"""

import json
import platform
import sys
import time
from typing import Any

import cpuinfo
import pyscf

from schemas.convention import PAHDB_SCALE_FACTORS, scale_wavenumbers
from schemas.errors import InputError
from screen.dft.calculation import find_minimum
from screen.dft.errors import CalculationError
from screen.dft.modes import harmonic_lines
from screen.dft.results_table import failed_row, task_columns
from screen.dft.start import starting_geometry
from screen.dft.tasks import Task


def compute(task: Task) -> dict[str, Any]:
    """Return the task's row. A failure is a row with its reason, and has no results."""
    started = time.perf_counter()
    cpu_started = time.process_time()
    try:
        row = task_columns(task) | _results(task) | {"status": "ok"}
    except (CalculationError, InputError) as error:
        row = failed_row(task, str(error))
    # PySCF and geomeTRIC raise errors of many types, and none may stop the other calculations.
    except Exception as error:
        row = failed_row(task, f"{type(error).__name__}: {error}")
    return row | {
        "wall_seconds": time.perf_counter() - started,
        "cpu_seconds": time.process_time() - cpu_started,
        "program": f"PySCF {pyscf.__version__}",
        "hardware": f"{cpuinfo.get_cpu_info().get('brand_raw')}, {platform.machine()}",
        "threads": pyscf.lib.num_threads(),
    }


def _results(task: Task) -> dict[str, Any]:
    minimum = find_minimum(starting_geometry(task), task)
    results = {
        "multiplicity": minimum.multiplicity,
        "atomic_numbers": minimum.geometry.atomic_numbers.tolist(),
        "coordinates": minimum.geometry.coordinates.tolist(),
        "energy_hartree": minimum.energy_hartree,
        "dipole_derivatives": minimum.dipole_derivatives.tolist(),
    }
    if minimum.hessian is None:
        return results
    harmonic, intensities = harmonic_lines(
        minimum.geometry, minimum.hessian, minimum.dipole_derivatives
    )
    return results | {
        "hessian": minimum.hessian.tolist(),
        "wavenumbers": scale_wavenumbers(harmonic, PAHDB_SCALE_FACTORS[task.level]).tolist(),
        "intensities": intensities.tolist(),
    }


if __name__ == "__main__":
    fields = json.load(sys.stdin)
    print(json.dumps(compute(Task(**fields | {"multiplicities": tuple(fields["multiplicities"])}))))

"""One DFT task, from a SMILES to a row of the results table."""

import platform
import time
from dataclasses import asdict
from typing import Any

import cpuinfo
import numpy as np
import pyscf

from schemas.convention import DEFAULT_LEVEL, scale_wavenumbers
from schemas.errors import InputError
from screen.dft.calculation import Calculation, CalculationError
from screen.dft.modes import harmonic_lines
from screen.dft.tasks import Task
from screen.structures.geometry import embed


def compute(task: Task) -> dict[str, Any]:
    """Return the task's row. A failure is a row with its reason, and has no results."""
    row: dict[str, Any] = asdict(task) | {
        "level": DEFAULT_LEVEL,
        "program": f"PySCF {pyscf.__version__}",
        "hardware": f"{cpuinfo.get_cpu_info().get('brand_raw')}, {platform.machine()}",
        "threads": pyscf.lib.num_threads(),
    }
    started, cpu_started = time.perf_counter(), time.process_time()
    try:
        row |= _results(task) | {"status": "ok"}
    except (CalculationError, InputError, np.linalg.LinAlgError) as error:
        row |= {"status": "failed", "reason": str(error)}
    return row | {
        "wall_seconds": time.perf_counter() - started,
        "cpu_seconds": time.process_time() - cpu_started,
    }


def _results(task: Task) -> dict[str, Any]:
    calculation = Calculation(embed(task.smiles), task.charge, task.multiplicity)
    geometry = calculation.optimise()
    dipole_derivatives = calculation.dipole_derivatives()
    results = {
        "atomic_numbers": geometry.atomic_numbers.tolist(),
        "coordinates": geometry.coordinates.tolist(),
        "energy_hartree": calculation.energy_hartree,
        "dipole_derivatives": dipole_derivatives.tolist(),
    }
    if task.dipoles_only:
        return results
    harmonic, intensities = harmonic_lines(geometry, calculation.hessian(), dipole_derivatives)
    if harmonic[0] < 0:
        raise CalculationError(
            f"imaginary mode at {-harmonic[0]:.0f}i cm⁻¹: the geometry is a saddle point"
        )
    return results | {
        "wavenumbers": scale_wavenumbers(harmonic).tolist(),
        "intensities": intensities.tolist(),
    }

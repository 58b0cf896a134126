"""Finding the nearest minimum of the energy, with geomeTRIC."""

import tempfile
from typing import Any

import geometric
import numpy as np
from geometric.internal import Angle, DelocalizedInternalCoordinates, OutOfPlane

from screen.dft.b3lyp.orbitals import Orbitals
from screen.dft.b3lyp.state import TIGHT_SCF, State
from screen.dft.errors import CalculationError
from screen.support.arrays import Array

_MAX_STEPS = 100
# Forces are in hartree/bohr, and steps in Å. The forces decide: they leave a C–H bond within
# about 0.0001 Å, which is 1 cm⁻¹ of its stretch.
_CONVERGENCE = {
    "convergence_energy": 1e-5,
    "convergence_grms": 6e-5,
    "convergence_gmax": 1.2e-4,
    "convergence_drms": 4e-3,
    "convergence_dmax": 8e-3,
}
_LOOSEST_SCF = 2e-3
_SCF_TOLERANCE_PER_FORCE = 0.02
# In hartree/rad². It sets the number of steps, and not the result.
_THIRD_ANGLE_STIFFNESS = 0.2


class _Coordinates(DelocalizedInternalCoordinates):
    """Of a flat centre's three angles geomeTRIC keeps two, and forgets the third's stiffness.

    Its first steps then overshoot on every aromatic ring.
    """

    def guess_hessian(self, coordinates: Array) -> Array:
        stiffness = self.Prims.guess_hessian(coordinates)
        primitives = self.Prims.Internals
        vertices = np.array([each.b if isinstance(each, Angle) else -1 for each in primitives])
        for centre in {each.a for each in primitives if isinstance(each, OutOfPlane)}:
            angles = np.ix_(vertices == centre, vertices == centre)
            # The third angle changes by minus the sum of the other two.
            stiffness[angles] += _THIRD_ANGLE_STIFFNESS
        return self.Vecs.T @ stiffness @ self.Vecs


class _Engine(geometric.engine.Engine):
    """Gives geomeTRIC energies and forces."""

    def __init__(self, molecule: Any, guess: Orbitals | None) -> None:
        drawing = geometric.molecule.Molecule()
        drawing.elem = molecule.elements
        drawing.xyzs = [molecule.atom_coords("Angstrom")]
        drawing.build_topology()
        super().__init__(drawing)
        self._molecule = molecule
        self._largest_force = np.inf
        self.orbitals = guess
        self.energy = np.nan

    def calc_new(self, coordinates: Array, _folder: str) -> dict[str, Any]:
        moved = self._molecule.set_geom_(coordinates.reshape(-1, 3), "Bohr", inplace=False)
        # Far from the minimum, forces need not be exact.
        tolerance = np.clip(_SCF_TOLERANCE_PER_FORCE * self._largest_force, TIGHT_SCF, _LOOSEST_SCF)
        state = State(moved, self.orbitals, float(tolerance))
        gradient = state.gradient()
        self._largest_force = np.abs(gradient).max()
        self.orbitals = state.orbitals
        self.energy = state.energy
        return {"energy": state.energy, "gradient": gradient.ravel()}


def relax(molecule: Any, guess: Orbitals | None = None) -> tuple[float, Orbitals]:
    """Return the energy and orbitals where the forces vanish, which may be a saddle point."""
    engine = _Engine(molecule, guess)
    internal = _Coordinates(engine.M, build=True, connect=True)
    settings = geometric.params.OptParams(maxiter=_MAX_STEPS, **_CONVERGENCE)
    start = molecule.atom_coords().ravel()
    with tempfile.TemporaryDirectory() as folder:
        try:
            geometric.optimize.Optimize(start, engine.M, internal, engine, folder, settings)
        except geometric.errors.GeomOptNotConvergedError:
            raise CalculationError(f"the geometry did not converge in {_MAX_STEPS} steps") from None
    assert engine.orbitals is not None
    return engine.energy, engine.orbitals

"""How much memory a calculation takes. It keeps its integrals there, and writes no scratch."""

from rdkit import Chem

from screen.dft.tasks import Task

# The exchange kernel grows as the fourth power of size. Past this it is rebuilt at each use.
EXCHANGE_CACHE_BYTES = 2 << 30
_LIBRARY_BYTES = 400 << 20
_POINTS_PER_ATOM = 6500
# For a heavy atom and for a hydrogen: functions of the basis, and of the fitting basis.
_BASIS_SIZES = {"b3lyp/4-31g": (9, 2), "b3lyp/6-31g*": (15, 2)}
_FITTING_SIZES = {"b3lyp/4-31g": (49, 11), "b3lyp/6-31g*": (61, 12)}


def estimate_bytes(task: Task) -> int:
    """The peak, which is reached in the SCF or in one of the two stages of the Hessian."""
    atoms = Chem.AddHs(Chem.MolFromSmiles(task.smiles)).GetAtoms()
    numbers = [atom.GetAtomicNum() for atom in atoms]
    n_basis = sum(_BASIS_SIZES[task.level][number == 1] for number in numbers)
    n_fitting = sum(_FITTING_SIZES[task.level][number == 1] for number in numbers)
    n_occupied = sum(numbers) // 2
    n_spins = 1 if task.multiplicities == (1,) else 2
    integrals = 4 * n_fitting * n_basis**2
    half_transformed = 8 * n_spins * n_fitting * n_basis * n_occupied
    grid_values = 16 * _POINTS_PER_ATOM * len(numbers) * n_basis
    exchange = min(4 * n_spins * (n_basis * n_occupied) ** 2, EXCHANGE_CACHE_BYTES)
    stages = (
        integrals + grid_values,
        5 * half_transformed,
        half_transformed + grid_values + exchange,
    )
    return _LIBRARY_BYTES + integrals + max(stages)

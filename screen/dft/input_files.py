"""Gaussian and ORCA inputs at PAHdb's level of theory."""

from collections.abc import Sequence
from pathlib import Path

from schemas.errors import InputError
from schemas.limits import CHARGE_NAMES
from screen.dft import require_pyscf
from screen.dft.tasks import Task
from screen.structures.geometry import embed

_TEMPLATES = {
    "gaussian": (
        ".gjf",
        "%chk={name}.chk\n#P {spin}B3LYP/4-31G Opt Freq Int=UltraFine NoSymm\n\n"
        "{name}\n\n{charge} {multiplicity}\n{atoms}\n\n",
    ),
    # B3LYP/G is Gaussian's B3LYP. ORCA has no built-in 4-31G, so the basis is written out,
    # and `import` finds its name in the comment.
    "orca": (
        ".inp",
        "# B3LYP/4-31G {smiles}\n! {spin}KS B3LYP/G NORI TightSCF Opt Freq\n\n"
        "%basis\n{basis}\nend\n\n* xyz {charge} {multiplicity}\n{atoms}\n*\n",
    ),
}


def write_inputs(tasks: Sequence[Task], program: str, folder: Path) -> list[Path]:
    """One file a task, from a clash-free geometry. A file that differs is never overwritten."""
    if program.lower() not in _TEMPLATES:
        raise InputError(f"inputs are for gaussian or orca, not {program}")
    suffix, template = _TEMPLATES[program.lower()]
    texts = {}
    for task in tasks:
        geometry = embed(task.smiles)
        state = CHARGE_NAMES.get(task.charge, f"charge{task.charge}")
        name = f"{geometry.formula}_{task.structure_key[:12]}_{state}"
        texts[folder / (name + suffix)] = template.format(
            name=name,
            smiles=task.smiles,
            spin="R" if task.multiplicity == 1 else "U",
            charge=task.charge,
            multiplicity=task.multiplicity,
            atoms=geometry.xyz_lines(),
            basis=_orca_basis(set(geometry.symbols)) if "{basis}" in template else "",
        )
    for path, text in texts.items():
        if path.exists() and path.read_bytes() != text.encode():
            raise InputError(f"{path} exists with other contents, and is never overwritten")
    folder.mkdir(parents=True, exist_ok=True)
    for path, text in texts.items():
        path.write_bytes(text.encode())
    return list(texts)


def _orca_basis(symbols: set[str]) -> str:
    require_pyscf()
    from pyscf.gto import basis

    lines = []
    for symbol in sorted(symbols):
        lines.append(f"  NewGTO {symbol}")
        for momentum, *primitives in basis.load("4-31g", symbol):
            lines.append(f"    {'SP'[momentum]} {len(primitives)}")
            lines += [
                f"      {n} {exponent:.7f} {weight:.7f}"
                for n, (exponent, weight) in enumerate(primitives, 1)
            ]
        lines.append("  end")
    return "\n".join(lines)

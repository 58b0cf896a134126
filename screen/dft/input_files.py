"""Gaussian and ORCA inputs for a cluster, with a Slurm script that runs them all."""

import hashlib
import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from rdkit import Chem

from schemas.convention import SMALL_BASIS_LEVEL
from schemas.errors import InputError
from schemas.limits import CHARGE_NAMES
from screen.dft import require_pyscf
from screen.dft.start import starting_geometry
from screen.dft.tasks import Task
from screen.formats.outputs import Output
from screen.structures.geometry import Geometry

DEFAULT_CORES = 8
GIGABYTES_PER_CORE = 2
# Both programs use more than they are told to, and Slurm kills a job that exceeds its memory.
_USABLE_MEMORY = 0.75
# Slurm's default limit on an array. Past it, each of its tasks runs several inputs.
_MAX_ARRAY_TASKS = 1000
_SPIN_NAMES = {3: "triplet", 4: "quartet", 5: "quintet"}

_GAUSSIAN = """\
%chk={name}.chk
%nprocshared={cores}
%mem={megabytes}MB
{route}

{name}
structure key {structure_key}

{charge} {multiplicity}
{atoms}

"""
_ORCA = """\
# {name}
# structure key {structure_key}
# {smiles}
{route}

%pal nprocs {cores} end
%maxcore {megabytes_per_core}
{basis}
* xyz {charge} {multiplicity}
{atoms}
*
"""
_SLURM = """\
#!/bin/bash
#SBATCH --job-name=pahscreen-dft
#SBATCH --array=0-{last_task}{throttle}
#SBATCH --nodes=1
#SBATCH {cores_option}={cores}
#SBATCH --mem={megabytes}M
#SBATCH --time=48:00:00
# Load the program's module, and submit this from its own folder. A second submission runs only
# what did not finish. Then: pahscreen import *{output_suffix} --out table.parquet
set -u
names=(
{names}
)
status=0
for ((index = SLURM_ARRAY_TASK_ID; index < ${{#names[@]}}; index += {n_tasks})); do
    name=${{names[index]}}
    if ! tail -n 5 "$name{output_suffix}" 2>/dev/null | grep -q "{finished}"; then
        {command} || status=1
    fi
done
exit $status
"""


@dataclass(frozen=True)
class _Program:
    template: str
    input_suffix: str
    output_suffix: str
    route_mark: str
    default_route: str
    cores_option: str
    command: str
    finished: str


_PROGRAMS = {
    "gaussian": _Program(
        template=_GAUSSIAN,
        input_suffix=".gjf",
        output_suffix=".log",
        route_mark="#",
        default_route="#P {spin}B3LYP/{basis} Opt Freq Int=UltraFine NoSymm",
        cores_option="--cpus-per-task",
        command='"${GAUSSIAN:-g16}" < "$name.gjf" > "$name.log"',
        finished="Normal termination",
    ),
    # B3LYP/G is Gaussian's B3LYP. ORCA runs in parallel through MPI, and only by its full path.
    "orca": _Program(
        template=_ORCA,
        input_suffix=".inp",
        output_suffix=".orca.out",
        route_mark="!",
        default_route="! {spin}KS B3LYP/G {basis} NORI TightSCF Opt Freq",
        cores_option="--ntasks",
        command='"${ORCA:-$(command -v orca)}" "$name.inp" > "$name.orca.out"',
        finished="ORCA TERMINATED NORMALLY",
    ),
}


@dataclass(frozen=True)
class Cluster:
    """What each calculation gets, and how many may run at once. `route` replaces ours."""

    cores: int = DEFAULT_CORES
    gigabytes: float | None = None
    max_running: int | None = None
    route: str | None = None

    @property
    def megabytes(self) -> int:
        return round(1024 * (self.gigabytes or GIGABYTES_PER_CORE * self.cores))


@dataclass(frozen=True)
class Written:
    inputs: list[Path]
    script: Path


def write_inputs(
    tasks: Sequence[Task],
    program_name: str,
    folder: Path,
    cluster: Cluster | None = None,
    overwrite: bool = False,
) -> Written:
    """One input for each spin state of each task. Nothing is written if any file is refused."""
    if program_name.lower() not in _PROGRAMS:
        raise InputError(f"inputs are for gaussian or orca, not {program_name}")
    program = _PROGRAMS[program_name.lower()]
    cluster = cluster or Cluster()
    own_route = None if cluster.route is None else _checked_route(cluster.route, program)
    inputs = {}
    for task in tasks:
        geometry = starting_geometry(task)
        for multiplicity in task.multiplicities:
            name = _name(task, geometry, multiplicity)
            route, basis = (own_route, "") if own_route else _method(task, multiplicity, program)
            usable_megabytes = int(_USABLE_MEMORY * cluster.megabytes)
            inputs[name] = program.template.format(
                name=name,
                structure_key=task.structure_key,
                smiles=_without_triple_bonds(task.smiles),
                cores=cluster.cores,
                megabytes=usable_megabytes,
                megabytes_per_core=usable_megabytes // cluster.cores,
                route=route,
                basis=basis,
                charge=task.charge,
                multiplicity=multiplicity,
                atoms=geometry.xyz_lines(),
            )
    texts = {folder / (name + program.input_suffix): text for name, text in inputs.items()}
    script_text = _slurm_script(list(inputs), program, cluster)
    # Each batch has a script of its own, so that one folder can take several.
    batch = hashlib.sha256(" ".join(inputs).encode()).hexdigest()[:8]
    script = folder / f"{program_name.lower()}-{batch}.sbatch"
    _save(texts | {script: script_text}, overwrite)
    return Written(list(texts), script)


def _checked_route(text: str, program: _Program) -> str:
    route = text.strip()
    if not route or not route.isprintable():
        raise InputError("the route must be one line of keywords")
    if "freq" not in route.lower():
        warnings.warn("the route has no Freq, so `import` will find no spectrum", stacklevel=2)
    return route if route.startswith(program.route_mark) else f"{program.route_mark} {route}"


def _name(task: Task, geometry: Geometry, multiplicity: int) -> str:
    parts = [geometry.formula, task.structure_key[:12]]
    if task.level != SMALL_BASIS_LEVEL:
        parts.append(task.level.partition("/")[2].replace("*", "d"))
    if multiplicity > 2:
        parts.append(_SPIN_NAMES.get(multiplicity, f"multiplicity{multiplicity}"))
    return "_".join([*parts, CHARGE_NAMES.get(task.charge, f"charge{task.charge}")])


def _method(task: Task, multiplicity: int, program: _Program) -> tuple[str, str]:
    """The route at the task's level, and a block that defines the basis if the program lacks it."""
    basis = task.level.partition("/")[2].upper()
    block = ""
    if program is _PROGRAMS["orca"] and basis == "4-31G":
        block = _orca_basis(basis, task.smiles)
        basis = ""
    route = program.default_route.format(spin="R" if multiplicity == 1 else "U", basis=basis)
    return " ".join(route.split()), block


def _orca_basis(name: str, smiles: str) -> str:
    """`import` finds the basis's name in the comment."""
    require_pyscf()
    from pyscf.gto import basis

    atoms = Chem.AddHs(Chem.MolFromSmiles(smiles)).GetAtoms()
    lines = [f"# {name}", "%basis"]
    for symbol in sorted({atom.GetSymbol() for atom in atoms}):
        lines.append(f"  NewGTO {symbol}")
        for momentum, *primitives in basis.load(name, symbol):
            lines.append(f"    {'SP'[momentum]} {len(primitives)}")
            lines += [
                f"      {number} {exponent:.7f} {weight:.7f}"
                for number, (exponent, weight) in enumerate(primitives, 1)
            ]
        lines.append("  end")
    return "\n".join([*lines, "end", ""])


def _without_triple_bonds(smiles: str) -> str:
    """A second # would end ORCA's comment. With its hydrogens stated, the skeleton is the same."""
    if "#" not in smiles:
        return smiles
    return Chem.MolToSmiles(Chem.MolFromSmiles(smiles), allHsExplicit=True).replace("#", "")


def _slurm_script(names: list[str], program: _Program, cluster: Cluster) -> str:
    n_tasks = min(len(names), _MAX_ARRAY_TASKS)
    return _SLURM.format(
        last_task=n_tasks - 1,
        n_tasks=n_tasks,
        throttle=f"%{cluster.max_running}" if cluster.max_running else "",
        cores_option=program.cores_option,
        cores=cluster.cores,
        megabytes=cluster.megabytes,
        names="\n".join(f"    {name}" for name in names),
        output_suffix=program.output_suffix,
        finished=program.finished,
        command=program.command,
    )


def _save(texts: dict[Path, str], overwrite: bool) -> None:
    outputs = {
        Output(path, overwrite): text.encode()
        for path, text in texts.items()
        if not (path.is_file() and path.read_bytes() == text.encode())
    }
    for output in outputs:
        output.check()
    for output, content in outputs.items():
        with output.writing() as partial:
            partial.write_bytes(content)

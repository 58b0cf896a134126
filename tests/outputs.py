"""Imitations of the sections of Gaussian's and ORCA's outputs that an import reads."""

import numpy as np

from screen.structures.geometry import embed
from tests import helpers as h

RULE = " " + "-" * 69


def gaussian_output(*jobs):
    heading = " Entering Gaussian System, Link 0=g16\n Copyright (c) 2019, Gaussian, Inc.\n"
    return heading + " Link1:  Proceeding to internal job step number  2.\n".join(jobs)


def gaussian_job(
    route,
    charge=0,
    multiplicity=None,
    basis="4-31G",
    method="B3LYP",
    has_frequencies=True,
    hydrogen_mass=1.00783,
    smiles=h.NAPHTHALENE,
    energy=-385.3,
):
    geometry = embed(smiles)
    atoms = list(enumerate(geometry.atomic_numbers, 1))
    multiplicity = multiplicity or 1 + charge % 2
    lines = [
        RULE,
        f" {route}",
        RULE,
        " 1/38=1/1;",
        RULE,
        " A title",
        RULE,
        f" Charge = {charge:2} Multiplicity = {multiplicity}",
    ]
    lines += [" " * 25 + "Standard orientation:", RULE, " Center", " Number", RULE]
    for (number, element), (x, y, z) in zip(atoms, geometry.coordinates, strict=True):
        lines.append(f"{number:7}{element:11}{0:12}    {x:12.6f}{y:12.6f}{z:12.6f}")
    lines += [RULE, f" Standard basis: {basis} (6D, 7F)", f" NAtoms= {len(atoms):4}"]
    spin = "R" if multiplicity == 1 else "U"
    lines.append(f" SCF Done:  E({spin}{method}) =  {energy:.9f}     A.U. after   10 cycles")
    if has_frequencies:
        lines += _gaussian_frequencies(atoms)
        lines += [
            f" Atom {number:5} has atomic number {element:2} and mass "
            f"{hydrogen_mass if element == 1 else 12:9.5f}"
            for number, element in atoms
        ]
    return "\n".join([*lines, " Normal termination of Gaussian 16 at noon.", ""])


def _gaussian_frequencies(atoms):
    def row(title, values):
        return f" {title:<11} --" + (" " * 12).join(f"{value:11.4f}" for value in values)

    lines = [
        " Harmonic frequencies (cm**-1), IR intensities (KM/Mole),",
        " and normal coordinates:",
    ]
    for index, three in enumerate(np.linspace(200, 3200, 3 * len(atoms) - 6).reshape(-1, 3)):
        lines.append("".join(f"{3 * index + column:23}" for column in (1, 2, 3)))
        lines += [f"{'A':>23}" * 3, row("Frequencies", three), row("IR Inten", [1, 2, 3])]
        lines.append("  Atom  AN" + "      X      Y      Z  " * 3)
        lines += [
            f"{number:6}{element:4}" + "     0.00   0.00   0.00" * 3 for number, element in atoms
        ]
    return [*lines, ""]


def orca_output(request, *jobs):
    echo = [*request.splitlines(), "****END OF INPUT****"]
    lines = ["* O   R   C   A *", "Program Version 6.0.1  -   RELEASE  -", ""]
    lines += [
        "Your calculation utilizes the basis: def2-SVP",
        "INPUT FILE",
        "=" * 80,
        "NAME = a.inp",
    ]
    lines += [*(f"|{number:3}> {line}" for number, line in enumerate(echo)), "=" * 80]
    for number, job in enumerate(jobs, 1):
        lines += [f"$$$$  JOB NUMBER  {number} $$$$"] * (len(jobs) > 1) + [job]
    return "\n".join(lines)


def orca_job(wavenumbers, applied_scale=1.0, charge=1):
    """For naphthalene. Each line's intensity is its number, from 0."""

    def section(title, *lines):
        return ["-" * len(title), title, "-" * len(title), *lines, ""]

    lines = section("CARTESIAN COORDINATES (ANGSTROEM)", embed(h.NAPHTHALENE).xyz_lines())[1:]
    lines.append(f" Total Charge           Charge          ....    {charge}")
    lines.append(f" Multiplicity           Mult            ....    {1 + charge}")
    if wavenumbers is not None:
        lines += section("VIBRATIONAL FREQUENCIES")
        lines.append(f"Scaling factor for frequencies =  {applied_scale:.9f}  (already applied!)")
        lines += ["Point group:  C1", "                             Irrep"]
        lines += [f"{n:6}: {w:10.2f} cm**-1    1-A" for n, w in enumerate([0] * 6 + [*wavenumbers])]
        lines += section("IR SPECTRUM")
        lines += [
            " Mode   freq       eps      Int      T**2",
            "cm**-1   L/(mol*cm) km/mol",
            "-" * 76,
        ]
        lines += [
            f"{n + 6:4}: {w:9.2f}   0.000000 {n:7.2f}  0.000000"
            for n, w in enumerate(wavenumbers)
            if w > 0
        ]
    return "\n".join([*lines, "", ""])

"""B3LYP's energy and its analytic derivatives, on PySCF's integrals and its SCF loop.

PySCF's own derivatives build a matrix over the basis for every pair of displacements. Contracting
with the occupied orbitals first gives the same numbers several times sooner, and the tests hold
the two to each other.

Shapes in this package use these sizes:

    spins       1 for a closed shell, else 2
    basis       atomic orbitals: μ and ν, or m and n in an einsum
    occupied    one spin's occupied orbitals: i and j
    fitting     density-fitting functions: P and Q, or p and q
    points      grid points: g
    4           a value, then its gradient in x, y and z: c
    changes     perturbations, such as the 3 × atoms displacements: k

Everything is in atomic units. A term of the Hessian may leave each atom's own 3 × 3 block
incomplete, because `derivatives.py` restores those from translational invariance.
"""

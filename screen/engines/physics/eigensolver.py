"""Eigenvalues of many small symmetric matrices, sixteen at a time.

It is Householder's reduction and the QL iteration, as in any textbook, with two differences that
make it over ten times as fast as LAPACK on a batch. Each number holds one entry of sixteen
matrices. And it turns only the vectors that it is given into the eigenbasis: intensities need
two dipole vectors there, and never the eigenvectors.
"""

from typing import Any

import numpy as np

from screen.support.arrays import Array
from screen.support.kernels import kernel, step
from screen.support.lanes import N_LANES, filled, load, root, store, where_less

# For matrices whose largest eigenvalues are of order one to ten, as all of ours are.
_CONVERGED = 3e-7
# Keeps every divisor above zero, and every square clear of slow subnormal numbers.
_TINY = 1e-15
_MAX_SWEEPS = 60


def in_eigenbasis(matrices: Array, vectors: Array) -> tuple[Array, Array]:
    """Ascending eigenvalues, and the vectors' components along each eigenvector.

    `matrices` is batch × n × n, of which the lower triangles are read. `vectors`, and the
    components, are batch × n × any number. The identity gives the eigenvectors, as rows.
    """
    n_matrices, size, n_vectors = vectors.shape
    values = np.empty((n_matrices, size), np.float32)
    components = np.empty(vectors.shape, np.float32)
    work = [_lanes(count) for count in (size * (size + 1) // 2, size * n_vectors, size, size, size)]
    _solve_all(matrices, np.ascontiguousarray(vectors), values, components, *work)
    return values, components


def _lanes(count: int) -> Array:
    """Aligned, since a set of lanes that straddles two cache lines takes twice as long."""
    room = np.empty((count + 1) * N_LANES, np.float32)
    first = -(room.ctypes.data // room.itemsize) % N_LANES
    return room[first : first + count * N_LANES].reshape(count, N_LANES)


@kernel
def _solve_all(
    matrices: Array,
    vectors: Array,
    values: Array,
    components: Array,
    triangle: Array,
    turned: Array,
    diagonal: Array,
    beside: Array,
    image: Array,
) -> None:
    n_matrices, size, n_vectors = vectors.shape
    for first in range(0, n_matrices, N_LANES):
        for row in range(size):
            for lane in range(N_LANES):
                # Lanes past the batch's end repeat its last matrix.
                source = min(first + lane, n_matrices - 1)
                for column in range(row + 1):
                    triangle[_row_start(row) + column, lane] = matrices[source, row, column]
                for column in range(n_vectors):
                    turned[row * n_vectors + column, lane] = vectors[source, row, column]
        _tridiagonalise(triangle, turned, diagonal, beside, image)
        _diagonalise(diagonal, beside, turned)
        for lane in range(min(N_LANES, n_matrices - first)):
            for rank, row in enumerate(np.argsort(diagonal[:, lane], kind="mergesort")):
                values[first + lane, rank] = diagonal[row, lane]
                for column in range(n_vectors):
                    components[first + lane, rank, column] = turned[row * n_vectors + column, lane]


@step
def _row_start(row: int) -> int:
    return row * (row + 1) // 2


@step
def _with_sign_of(size: Any, signed: Any) -> Any:
    zero = filled(0.0)
    return where_less(signed, zero, zero - size, size)


@step
def _unless_tiny(value: Any) -> Any:
    return where_less(_with_sign_of(value, value), filled(_TINY), filled(0.0), value)


@step
def _tridiagonalise(
    triangle: Array, turned: Array, diagonal: Array, beside: Array, image: Array
) -> None:
    """Clear each row by a reflection, last row first. `beside[i]` joins rows i and i + 1."""
    size = len(diagonal)
    store(beside, size - 1, filled(0.0))
    for row in range(size - 1, 0, -1):
        start = _row_start(row)
        store(diagonal, row, load(triangle, start + row))
        squares = filled(_TINY * _TINY)
        for column in range(row):
            entry = _unless_tiny(load(triangle, start + column))
            store(triangle, start + column, entry)
            squares += entry * entry
        last = load(triangle, start + row - 1)
        length = _with_sign_of(root(squares), last)
        store(beside, row - 1, filled(0.0) - length)
        # The row's own place keeps the mirror's normal, with a squared length of 2.
        store(triangle, start + row - 1, last + length)
        squares = filled(0.0)
        for column in range(row):
            squares += load(triangle, start + column) * load(triangle, start + column)
        scale = root(filled(2.0) / squares)
        for column in range(row):
            store(triangle, start + column, load(triangle, start + column) * scale)
        _reflect_matrix(triangle, row, image)
        _reflect_vectors(triangle, row, turned, len(turned) // size)
    store(diagonal, 0, load(triangle, 0))


@step
def _reflect_matrix(triangle: Array, size: int, image: Array) -> None:
    """Reflect the first `size` rows and columns, in the mirror whose normal is the next row."""
    normal = _row_start(size)
    for row in range(size):
        start = _row_start(row)
        own = load(triangle, normal + row)
        total = load(triangle, start + row) * own
        for column in range(row):
            entry = load(triangle, start + column)
            total += entry * load(triangle, normal + column)
            store(image, column, load(image, column) + entry * own)
        store(image, row, total)
    overlap = filled(0.0)
    for row in range(size):
        overlap += load(image, row) * load(triangle, normal + row)
    for row in range(size):
        start = _row_start(row)
        own = load(triangle, normal + row)
        own_image = load(image, row) - filled(0.5) * overlap * own
        store(image, row, own_image)
        for column in range(row + 1):
            entry = load(triangle, start + column) - own * load(image, column)
            store(triangle, start + column, entry - own_image * load(triangle, normal + column))


@step
def _reflect_vectors(triangle: Array, size: int, turned: Array, n_vectors: int) -> None:
    normal = _row_start(size)
    for vector in range(n_vectors):
        overlap = filled(0.0)
        for row in range(size):
            overlap += load(triangle, normal + row) * load(turned, row * n_vectors + vector)
        for row in range(size):
            place = row * n_vectors + vector
            store(turned, place, load(turned, place) - overlap * load(triangle, normal + row))


@step
def _diagonalise(diagonal: Array, beside: Array, turned: Array) -> None:
    """Split off each first row in turn. A lane that is done early takes no harm from more."""
    for top in range(len(diagonal) - 1):
        for _ in range(_MAX_SWEEPS):
            largest = 0.0
            for lane in range(N_LANES):
                largest = max(largest, abs(beside[top, lane]))
            if largest < _CONVERGED:
                break
            _sweep(diagonal, beside, turned, top, _wilkinson_shift(diagonal, beside, top))


@step
def _wilkinson_shift(diagonal: Array, beside: Array, top: int) -> Any:
    """The nearer eigenvalue of the first two rows."""
    half_gap = filled(0.5) * (load(diagonal, top + 1) - load(diagonal, top))
    square = load(beside, top) * load(beside, top)
    radius = root(half_gap * half_gap + square) + filled(_TINY)
    return load(diagonal, top) - square / (half_gap + _with_sign_of(radius, half_gap))


@step
def _sweep(diagonal: Array, beside: Array, turned: Array, top: int, shift: Any) -> None:
    """One QL step. Its shift is explicit, so it passes through zeros that only some lanes have."""
    size = len(diagonal)
    n_vectors = len(turned) // size
    pivot = load(diagonal, size - 1) - shift
    cosine = filled(1.0)
    sine = filled(0.0)
    for row in range(size - 2, top - 1, -1):
        link = load(beside, row)
        own = load(diagonal, row) - shift
        turned_link = cosine * link
        turned_pivot = cosine * pivot
        pivot += _with_sign_of(filled(_TINY), pivot)
        radius = root(pivot * pivot + link * link)
        store(beside, row + 1, _unless_tiny(sine * radius))
        cosine = pivot / radius
        sine = link / radius
        pivot = cosine * own - sine * turned_link
        store(diagonal, row + 1, turned_pivot + sine * (cosine * turned_link + sine * own) + shift)
        for place in range(row * n_vectors, (row + 1) * n_vectors):
            upper = load(turned, place)
            lower = load(turned, place + n_vectors)
            store(turned, place, cosine * upper - sine * lower)
            store(turned, place + n_vectors, sine * upper + cosine * lower)
    store(beside, top, _unless_tiny(sine * pivot))
    store(diagonal, top, cosine * pivot + shift)

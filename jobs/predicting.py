"""The `predict` command's work: from arguments or a file, to a summary, JSON or a table."""

import json
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from jobs.commands.output import note, print_table
from schemas.errors import InputError
from schemas.grid import BANDS, CENTRES, EDGES
from schemas.job import parse_charges
from screen.files.saving import save_tables
from screen.spectra import Spectra

_N_PEAKS = 4
_FILE_SUFFIXES = (
    ".smi",
    ".smiles",
    ".txt",
    ".csv",
    ".tsv",
    ".parquet",
    ".sdf",
    ".mol",
    ".xyz",
    ".gz",
)


class Request(NamedTuple):
    charges: str | None
    engine: Any
    model: Path | None
    level: str | None
    device: str


def predict_to_output(
    arguments: list[str],
    path: Path | None,
    smiles_column: str | None,
    request: Request,
    lines: bool,
    out: Path | None,
    as_json: bool,
) -> None:
    if path is None and len(arguments) == 1 and _names_a_file(arguments[0]):
        path, arguments = Path(arguments[0]), []
    if (path is None) == (not arguments):
        raise InputError("give SMILES, or one file")
    if lines and request.engine != "physics":
        raise InputError("only the physics engine gives line lists")
    frames = (
        _from_smiles(arguments, request)
        if path is None
        else _from_file(path, smiles_column, request)
    )
    if out is not None:
        save_tables((_for_file(frame, out, lines) for frame in frames), out)
    elif as_json:
        _print_json(frames)
    else:
        for index, frame in enumerate(frames):
            print_table(_line_rows(frame) if lines else _summary(frame), header=index == 0)


def _names_a_file(text: str) -> bool:
    return text.lower().endswith(_FILE_SUFFIXES) or os.path.isfile(text)  # noqa: PTH113


def _from_smiles(smiles: list[str], request: Request) -> Iterator[pl.DataFrame]:
    charges = None if request.charges is None else parse_charges(request.charges)
    from screen.prediction import predict

    repeated = [text for text in smiles for _ in charges or [0]]
    each = charges and charges * len(smiles)
    spectra = predict(repeated, each, request.engine, request.level, request.model, request.device)
    yield _frame(spectra)


def _from_file(path: Path, smiles_column: str | None, request: Request) -> Iterator[pl.DataFrame]:
    from screen.files.prediction import predict_file

    charges = None if request.charges is None else parse_charges(request.charges)
    settings = (request.engine, request.level, request.model, request.device)
    n_spectra = 0
    for block in predict_file(path, charges, *settings, smiles_column):
        for line, reason in block.left_out.iter_rows():
            note(
                f"line {line}: {reason!r}"[:300]
                if not reason.isprintable()
                else f"line {line}: {reason}"
            )
        if len(block.spectra):
            n_spectra += len(block.spectra)
            yield block.rows.hstack(_frame(block.spectra))
    if not n_spectra:
        raise InputError(f"{path} has no usable row")


def _frame(spectra: Spectra) -> pl.DataFrame:
    texts = {
        name: getattr(spectra, name).tolist() for name in ("formula", "structure_key", "smiles")
    }
    numbers = {
        name: getattr(spectra, name)
        for name in ("charge", "absolute", "expected_error", "intensity")
    }
    frame = pl.DataFrame(texts | numbers, nan_to_null=True)
    if spectra.lines is None:
        return frame
    wavenumbers, intensities = map(list, zip(*spectra.lines, strict=True))
    return frame.with_columns(
        line_wavenumbers=pl.Series(wavenumbers), line_intensities=pl.Series(intensities)
    )


def _identity(frame: pl.DataFrame) -> list[str]:
    return [
        name for name in ("input_line", "user_name", "formula", "charge") if name in frame.columns
    ]


def _summary(frame: pl.DataFrame) -> pl.DataFrame:
    intensity = frame["intensity"].to_numpy()
    padded = np.pad(intensity, ((0, 0), (1, 1)))
    before, after = padded[:, :-2], padded[:, 2:]
    # A band is a local maximum with its two neighbours.
    strengths = np.where((intensity >= before) & (intensity > after), before + intensity + after, 0)
    peaks = 1e4 / CENTRES[np.argsort(-strengths, axis=1)[:, :_N_PEAKS]]
    low, high = (
        pl.when("absolute").then(pl.Series(intensity[:, band].sum(axis=1))) for band in BANDS
    )
    return frame.select(
        *_identity(frame),
        "absolute",
        low_km_per_mol=low,
        high_km_per_mol=high,
        strongest_um=pl.Series([" ".join(f"{peak:.2f}" for peak in row) for row in peaks]),
        expected_error="expected_error",
        smiles="smiles",
    )


def _line_rows(frame: pl.DataFrame) -> pl.DataFrame:
    chosen = frame.select(
        *_identity(frame), wavenumber="line_wavenumbers", km_per_mol="line_intensities"
    )
    return chosen.explode("wavenumber", "km_per_mol").with_columns(
        pl.selectors.float().cast(pl.Float64).round(2)
    )


def _for_file(frame: pl.DataFrame, out: Path, lines: bool) -> pl.DataFrame:
    """Parquet keeps a spectrum in one cell.

    CSV has a column for each bin, or a row for each line.
    """
    if out.suffix.lower() != ".csv":
        return frame
    if lines:
        return _line_rows(frame)
    bins = pl.DataFrame(
        frame["intensity"].to_numpy(), [f"{centre:.2f}" for centre in CENTRES], orient="row"
    )
    return frame.select(~pl.selectors.nested() | pl.selectors.starts_with("user_")).hstack(bins)


def _print_json(frames: Iterator[pl.DataFrame]) -> None:
    opening = f'{{"edges": {json.dumps(EDGES.round(2).tolist())}, "spectra": ['
    for frame in frames:
        print(opening, frame.write_json()[1:-1], sep="", end="")
        opening = ","
    print("]}")

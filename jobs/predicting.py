"""The `predict` command's work: from arguments or a file, to a summary, JSON or a table."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from jobs.commands.output import note_left_out, print_json, print_table
from schemas.engines import AUTO, MLP, PHYSICS
from schemas.errors import InputError
from schemas.grid import BANDS, CENTRES, EDGES
from schemas.job import parse_charges
from screen.formats.outputs import Output
from screen.formats.saving import save_tables
from screen.spectra.spectra import Spectra

_N_PEAKS = 4


class Request(NamedTuple):
    charges: str | None
    engine: Any
    model: Path | None
    level: str | None
    device: str


def predict_to_output(
    arguments: list[str],
    path: Path | None,
    columns: dict[str, str],
    request: Request,
    lines: bool,
    output: Output | None,
    as_json: bool,
) -> None:
    if (path is None) == (not arguments):
        raise InputError("give SMILES, or one file")
    if lines and request.engine == MLP:
        raise InputError("only the physics engine gives line lists")
    if lines and request.engine == AUTO:
        request = request._replace(engine=PHYSICS)
    frames = (
        _from_smiles(arguments, request) if path is None else _from_file(path, columns, request)
    )
    if output is not None:
        n_rows = save_tables((_for_file(frame, output.path, lines) for frame in frames), output)
        if as_json:
            print_json({"file": output.path, "n_rows": n_rows})
    elif as_json:
        _print_json(frames)
    else:
        for index, frame in enumerate(frames):
            print_table(_line_rows(frame) if lines else _summary(frame), header=index == 0)


def _from_smiles(smiles: list[str], request: Request) -> Iterator[pl.DataFrame]:
    charges = None if request.charges is None else parse_charges(request.charges)
    from screen.engines.prediction import predict

    repeated = [text for text in smiles for _ in charges or [0]]
    each = charges and charges * len(smiles)
    spectra = predict(repeated, each, request.engine, request.level, request.model, request.device)
    yield _frame(spectra, request)


def _from_file(path: Path, columns: dict[str, str], request: Request) -> Iterator[pl.DataFrame]:
    from screen.pipeline.file_prediction import predict_file

    charges = None if request.charges is None else parse_charges(request.charges)
    n_spectra = 0
    for block in predict_file(
        path, charges, request.engine, request.level, request.model, request.device, **columns
    ):
        note_left_out(block.left_out.iter_rows())
        if len(block.spectra):
            n_spectra += len(block.spectra)
            yield block.rows.hstack(_frame(block.spectra, request))
    if not n_spectra:
        raise InputError(f"{path} has no usable row")


def _frame(spectra: Spectra, request: Request) -> pl.DataFrame:
    texts = {
        name: getattr(spectra, name).tolist()
        for name in ("formula", "structure_key", "smiles", "source")
    }
    numbers = {
        name: getattr(spectra, name)
        for name in ("charge", "absolute", "expected_error", "intensity")
    }
    frame = pl.DataFrame(texts | numbers, nan_to_null=True)
    if request.engine != PHYSICS or spectra.lines is None:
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
    before = padded[:, :-2]
    after = padded[:, 2:]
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
        source="source",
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

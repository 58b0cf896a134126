"""Files that leave the page and that come to it. They pass through a temporary folder."""

import shutil
import tempfile
from pathlib import Path
from typing import Any

import polars as pl
from starlette.background import BackgroundTask
from starlette.concurrency import run_in_threadpool
from starlette.datastructures import UploadFile
from starlette.requests import Request
from starlette.responses import FileResponse, JSONResponse, Response

import screen
from jobs.explorer.panels import HEAVY_WORK, Panels
from jobs.explorer.view import View
from schemas.columns import ROW
from schemas.errors import InputError
from screen.database.selection import Selection

# The browser holds a download in memory. The commands take more.
_MAX_ROWS = {"sdf": 200, "ecsv": 10_000, "fits": 50_000}
_MAX_TABLE_ROWS = 500_000
_MAX_UPLOAD_BYTES = 100_000_000
_MAX_FILES = 50
_FIT_OPTIONS = ("redshift", "wavelength_unit", "flux_unit")


def download(panels: Panels, request: Request) -> Response:
    view = View.of(request.query_params)
    where = view.conditions
    if view.like is not None:
        rows = panels.similar(view.like, tuple(where))[ROW]
        where = [f"{ROW} in ({', '.join(map(str, rows))})"]
    most = _MAX_ROWS.get(view.format, _MAX_TABLE_ROWS)
    if len(Selection(where, limit=most + 1).spectrum_rows(panels.database)) > most:
        raise InputError(
            f"at most {most:,} rows can be downloaded as {view.format}: narrow the selection, "
            "or use `pahscreen export`"
        )
    folder = tempfile.TemporaryDirectory(prefix="pahscreen-")
    path = Path(folder.name, f"selection.{view.format}")
    with HEAVY_WORK:
        panels.database.export(path, where, sort=view.order)
    return FileResponse(path, filename=path.name, background=BackgroundTask(folder.cleanup))


async def fit_upload(request: Request) -> Response:
    if not 0 < int(request.headers.get("content-length", 0)) <= _MAX_UPLOAD_BYTES:
        raise InputError(f"the page takes {_MAX_UPLOAD_BYTES // 10**6} MB: use `pahscreen fit`")
    async with request.form(max_files=_MAX_FILES) as form:
        uploads = [each for each in form.getlist("files") if isinstance(each, UploadFile)]
        options = {name: form[name] for name in _FIT_OPTIONS if form.get(name)}
        return JSONResponse(await run_in_threadpool(_fit, uploads, options))


def _fit(uploads: list[UploadFile], options: dict[str, Any]) -> dict[str, Any]:
    if not uploads:
        raise InputError("choose a file")
    with tempfile.TemporaryDirectory(prefix="pahscreen-") as folder, HEAVY_WORK:
        # A file's own name never becomes a path.
        names = {}
        for number, upload in enumerate(uploads):
            name = upload.filename or "the file"
            path = Path(folder, f"{number}.upload{'.gz' * name.lower().endswith('.gz')}")
            with path.open("wb") as file:
                shutil.copyfileobj(upload.file, file)
            names[path] = name
        try:
            fit = screen.fit(list(names), **options)
        except InputError as error:
            message = str(error)
            for path, name in names.items():
                message = message.replace(str(path), name)
            raise InputError(message) from None
    curves = fit.curves
    if len(curves):
        peak = pl.col("flux").abs().max()
        curves = curves.with_columns(pl.exclude("wavelength") / peak)
    return fit.summary() | {"curves": curves.to_dict(as_series=False)}

"""The `pahscreen` command."""

import atexit
import gc
import os
import sys
import warnings
from importlib import import_module

import typer

from schemas.errors import InputError, JobError

_COMMANDS = (
    *("run", "predict", "enumerate", "select", "info", "query", "similar"),
    *("export", "plot", "diagnose", "fit", "verify"),
    *("dft", "import", "train", "evaluate", "reproduce", "bench"),
)

app = typer.Typer(
    help="Screen PAHs for their infrared spectra.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
)
for name in _COMMANDS:
    app.command(name)(import_module(f"jobs.commands.{name.replace('import', 'import_')}").command)


def main() -> None:
    # Importing torch makes millions of objects, and scanning them for cycles, as it goes and
    # again at exit, would take a fifth of a short command's time.
    gc.set_threshold(200_000)
    atexit.register(gc.freeze)
    warnings.formatwarning = lambda message, *_, **__: f"warning: {message}\n"
    try:
        app()
    except BrokenPipeError:
        # The reader, such as `head`, has seen enough.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except (InputError, JobError, OSError) as error:
        sys.exit(f"error: {error}")

"""The `pahscreen` command."""

import atexit
import gc
import io
import os
import sys
import warnings
from collections import Counter
from importlib import import_module
from typing import Annotated, Any

import typer
from typer.core import TyperCommand

from jobs.commands.groups import with_groups_spelt_out
from schemas.errors import InputError, JobError

_COMMANDS = (
    "run",
    "predict",
    "enumerate",
    "select",
    "merge",
    "info",
    "query",
    "similar",
    "export",
    "plot",
    "explore",
    "diagnose",
    "fit",
    "grid",
    "photometry",
    "verify",
    "dft",
    "import",
    "train",
    "evaluate",
    "reproduce",
    "bench",
)


class _Command(TyperCommand):
    """Of an option that is given twice, Typer would drop the first without a word."""

    def parse_args(self, context: Any, arguments: list[str]) -> list[str]:
        _, _, given = self.make_parser(context).parse_args(list(arguments))
        for option, count in Counter(given).items():
            if count > 1 and not option.multiple and option.param_type_name == "option":
                raise InputError(f"{option.opts[0]} is given {count} times: give it once")
        return super().parse_args(context, arguments)


def _print_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print(f"pahscreen {version('pahscreen')}")
        raise typer.Exit


app = typer.Typer(
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
)


@app.callback()
def _top_level(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version.")
    ] = False,
) -> None:
    """Screen PAHs for their infrared spectra."""


for name in _COMMANDS:
    module = import_module(f"jobs.commands.{name.replace('import', 'import_')}")
    app.command(name, cls=_Command)(with_groups_spelt_out(module.command))


def _skip_last_collection() -> None:
    # Training makes torch import Triton, which reports every object that is not freed as a leak.
    if "triton" not in sys.modules:
        gc.freeze()


def main() -> None:
    # Importing torch makes millions of objects, and scanning them for cycles, as it goes and
    # again at exit, would take a fifth of a short command's time.
    gc.set_threshold(200_000)
    atexit.register(_skip_last_collection)
    # In an ASCII locale, a name with an accent is shown by its escape, and stops nothing.
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    warnings.formatwarning = lambda message, *_, **__: f"warning: {message}\n"
    try:
        app()
    except BrokenPipeError:
        # The reader, such as `head`, has seen enough.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except (InputError, JobError, OSError) as error:
        sys.exit(f"error: {error}")

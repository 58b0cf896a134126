"""Dependencies that only one side feature needs."""

from importlib.util import find_spec

from schemas.errors import InputError


def require_extra(extra: str, *modules: str) -> None:
    """Say how to install the extra, unless all these modules of it are there."""
    for module in modules:
        if find_spec(module) is None:
            raise InputError(
                f'this needs {module}: pip install ".[{extra}]" in the pahscreen folder'
            )

"""The error that users can act on."""

# The options that the command line and Python name differently.
_FLAGS = {"ids": "id", "energy_ev": "energy", "limits": "range"}


class InputError(ValueError):
    """Something that the user gave cannot be used. The message says what, and why."""


class JobError(RuntimeError):
    """A job had to stop. What it had finished is kept."""


def refuse_options(why: str, **values: object) -> None:
    """Stop if any of these options is set, because it would have no effect."""
    for name, value in values.items():
        if value is not None and value is not False:
            raise InputError(f"--{_FLAGS.get(name, name.replace('_', '-'))} {why}")

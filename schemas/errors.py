"""The error that users can act on."""


class InputError(ValueError):
    """Something that the user gave cannot be used. The message says what, and why."""


class JobError(RuntimeError):
    """A job had to stop. What it had finished is kept."""

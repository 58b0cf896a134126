"""The changes that a library of derivatives can make to its parents."""

from typing import Any

from schemas.errors import InputError
from schemas.validation import suggestion

CHANGE_NAMES = (
    "cyano",
    "ethynyl",
    "methyl",
    "hydroxyl",
    "edge-nitrogen",
    "inner-nitrogen",
    "protonation",
    "hydrogenation",
)
_SYNONYMS = {
    "nitrogen": ("edge-nitrogen", "inner-nitrogen"),
    "nitrile": ("cyano",),
    "hydroxy": ("hydroxyl",),
    "protonated": ("protonation",),
    "all": CHANGE_NAMES,
}


def parse_list(value: Any) -> list[str]:
    """The items of a list, or of text with commas."""
    items = value if isinstance(value, list | tuple) else str(value).split(",")
    return [text for item in items if (text := str(item).strip())]


def parse_groups(value: Any) -> list[str]:
    """Distinct names of changes, in the order of CHANGE_NAMES."""
    known = {name: (name,) for name in CHANGE_NAMES} | _SYNONYMS
    chosen: set[str] = set()
    for item in parse_list(value) or [""]:
        name = item.lower().replace("_", "-").replace(" ", "-")
        if name not in known:
            raise InputError(
                f"there is no group {item!r}{suggestion(name, known)}: "
                f"choose from nitrogen, {', '.join(CHANGE_NAMES)}"
            )
        chosen.update(known[name])
    return [name for name in CHANGE_NAMES if name in chosen]

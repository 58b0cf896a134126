"""One spelling for each level of theory, and the scale factors that go with it."""

import re

from schemas.convention import PAHDB_SCALE_FACTORS

_BASIS = re.compile(r"\d-\d+\+*g(?:\*+|\([\w,']+\))?|(?:aug-)?cc-p\w+z|def2-?\w+", re.IGNORECASE)
# The single factor is the one with which both papers scale their own calculations.
KNOWN_SCALE_FACTORS: dict[str, tuple[float, ...]] = {
    **PAHDB_SCALE_FACTORS,
    "b3lyp/6-311+g*": (0.9757,),
    "b3lyp/6-311+g**": (0.9757,),
}


def level_name(functional: str | None, basis_text: str | None) -> str | None:
    """From such as "RB3LYP" and any text that names the basis, to such as "b3lyp/6-31g*"."""
    basis = _BASIS.search(basis_text or "")
    if not functional or not basis:
        return None
    name = re.sub(r"^(ro|r|u)(?=b|pbe|m06|hf|cam|wb)", "", functional.strip().lower())
    # Gaussian 03 prints this for B3LYP, and for BHandHLYP too.
    if name == "b+hf-lyp":
        name = "bhandhlyp" if "bhandh" in (basis_text or "").lower() else "b3lyp"
    name = name.replace("becke3lyp", "b3lyp").removesuffix("/g")
    return f"{name}/{basis[0].lower().replace('(d,p)', '**').replace('(d)', '*')}"


def spelt_level(text: str) -> str:
    """A level as a user typed it, such as "B3LYP/6-31G(d)", in our spelling."""
    functional, _, basis = text.strip().rpartition("/")
    spelt = level_name(functional, basis) if _BASIS.fullmatch(basis) else None
    return spelt or text.strip().lower()

from dataclasses import dataclass


@dataclass(frozen=True)
class Task:
    structure_key: str
    smiles: str
    charge: int
    multiplicity: int
    dipoles_only: bool

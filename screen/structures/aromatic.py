"""RDKit molecules whose π systems are aromatic throughout."""

from rdkit import Chem


def delocalised(smiles: str) -> Chem.Mol:
    """Every unsaturated ring atom is aromatic here, so that radicals stay flat and match SMARTS."""
    molecule = Chem.MolFromSmiles(smiles)
    for atom in molecule.GetAtoms():
        if atom.IsInRing() and atom.GetTotalDegree() <= 3:
            atom.SetNumExplicitHs(atom.GetTotalNumHs())
            atom.SetNoImplicit(True)
            atom.SetIsAromatic(True)
            atom.SetHybridization(Chem.HybridizationType.SP2)
    for bond in molecule.GetBonds():
        ends = (bond.GetBeginAtom(), bond.GetEndAtom())
        if bond.IsInRing() and all(atom.GetIsAromatic() for atom in ends):
            bond.SetBondType(Chem.BondType.AROMATIC)
            bond.SetIsAromatic(True)
            bond.SetIsConjugated(True)
    molecule.UpdatePropertyCache(strict=False)
    return molecule

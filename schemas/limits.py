"""What pahscreen accepts. Anything past these is refused before work starts."""

CHARGES = (-1, 0, 1, 2)
MAX_HEAVY_ATOMS = 512
MAX_MISSING_HYDROGENS = 2
MAX_HEXAGONS = 17
MAX_HYDROGENS = 30
MAX_ISOMERS = 2_000_000_000
MAX_SUBSTITUTIONS = 12
MAX_DERIVATIVES = 1_000_000_000
MAX_SAMPLED_CARBONS = 400
MAX_SAMPLED_CHANGES = 8
MAX_SAMPLE = 1_000_000_000
MAX_WORKERS = 10_000

# The diagnostics paper's size classes start at these carbon counts.
SIZE_CLASS_NAMES = ("small", "medium", "large")
SIZE_CLASS_BREAKS = (50, 100)
CHARGE_NAMES = {-1: "anion", 0: "neutral", 1: "cation", 2: "dication"}

"""The physics engine: Hückel π electrons, a learned force field, and dipole derivatives."""

"""The vibrational model: Hückel π electrons, a learned force field, and dipole derivatives."""

"""Reading observed spectra and cubes, and writing maps."""

"""The contracts: spectral grid, job file, table columns, database manifest and model card."""

"""Speed, memory and accuracy, measured. `pahscreen bench` runs these; results/ has the last run."""

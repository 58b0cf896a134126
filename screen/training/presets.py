"""Named sets of network and training settings."""

from schemas.model_card import NetworkSettings, TrainingSettings

PRESETS = {
    "default": (NetworkSettings(), TrainingSettings()),
    "paper": (
        NetworkSettings(
            layers=[1500, 1000, 800, 600],
            network_per_band=True,
            output="abs",
            intensities="relative",
            counts_per_atom=False,
            global_inputs=False,
            level_input=False,
            median_for_rare_charges=False,
        ),
        TrainingSettings(
            epochs=1000,
            batch_size=32,
            learning_rate=1e-4,
            one_cycle=False,
            fragment_dropout=0,
            patience=50,
        ),
    ),
}
# The default preset's settings once model-labelled rows outnumber those from DFT.
WITH_MODEL_LABELS = TrainingSettings(
    epochs=28, batch_size=1024, learning_rate=5e-3, cosine_weight=70
)
DEFAULT_LABELS = 500_000

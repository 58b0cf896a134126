"""The small network that reads one window. Using it needs only NumPy."""

from dataclasses import dataclass

import numpy as np
from scipy.special import softmax

from screen.analysis.populations import N_CHARGES
from screen.support.arrays import Array

N_LAYERS = 3
# Noise as a share of the strongest band. The expected accuracy is stated for each range.
NOISE_BREAKS = (0.02, 0.05, 0.1)
ACCURACY_NAMES = ("charge", "size", "ionised_share_error")


def network_inputs(bands: Array) -> Array:
    """The shape of each spectrum, with weak bands lifted."""
    return np.arcsinh(bands / (np.abs(bands).mean(axis=1, keepdims=True) + 1e-300)).astype(
        np.float32
    )


def directions(bands: Array) -> Array:
    return bands / (np.linalg.norm(bands, axis=1, keepdims=True) + 1e-300)


@dataclass(frozen=True)
class Classifier:
    """Layers' weights, `examples` of training spectra, and `accuracy` at each noise."""

    arrays: dict[str, Array]

    def logits(self, bands: Array) -> tuple[Array, Array]:
        values = network_inputs(bands)
        for layer in range(N_LAYERS):
            values = (values.clip(0) if layer else values) @ self.arrays[
                f"weight.{layer}"
            ].T + self.arrays[f"bias.{layer}"]
        return values[:, :N_CHARGES], values[:, N_CHARGES:]

    def probabilities(self, bands: Array) -> tuple[Array, Array]:
        """For each spectrum: of each charge, and of each size class."""
        charge, size = (
            own.astype(float) / heat
            for own, heat in zip(self.logits(bands), self.arrays["temperatures"], strict=True)
        )
        return softmax(charge, axis=1), softmax(size, axis=1)

    def likeness(self, bands: Array) -> Array:
        """The cosine between each spectrum and the nearest example."""
        return (directions(bands).astype(np.float32) @ self.arrays["examples"].T).max(axis=1)

    def accuracy(self, noise: float) -> dict[str, float]:
        values = self.arrays["accuracy"][np.digitize(noise, NOISE_BREAKS)]
        return {
            name: round(float(value), 3) for name, value in zip(ACCURACY_NAMES, values, strict=True)
        }

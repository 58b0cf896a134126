"""From absorption to the emission that telescopes see."""

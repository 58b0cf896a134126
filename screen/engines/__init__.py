"""Models, and the engines that turn molecules into spectra."""

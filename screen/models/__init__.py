"""Models: their folders and cards, and the engines that run them."""

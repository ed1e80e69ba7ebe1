"""Training and evaluation: the part of the core that needs torch."""

"""Experiments and energy models. Only the CLI imports this package."""

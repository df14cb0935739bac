"""Metropolis–Hastings over scenes."""

THOROUGH_STEPS = 2200
"""Each chain's steps under the `thorough` preset."""

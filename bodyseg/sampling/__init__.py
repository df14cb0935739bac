"""Metropolis–Hastings over scenes."""

THOROUGH_STEPS = 1800
"""Each chain's steps under the `thorough` preset."""

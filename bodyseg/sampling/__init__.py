"""Metropolis–Hastings over scenes."""

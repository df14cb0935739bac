"""Measuring against labelled people."""

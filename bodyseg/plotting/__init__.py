"""Figures and the chain viewer."""

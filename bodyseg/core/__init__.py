"""Compiling kernels, and versioned files."""

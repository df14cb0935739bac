"""Proposals, a file each."""

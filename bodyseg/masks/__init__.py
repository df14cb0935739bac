"""Masks as runs of pixels, and enlarging them to the photo's resolution."""

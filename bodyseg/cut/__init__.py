"""Graph cuts on pixel grids. Knows nothing of bodies."""

"""Graph cuts on pixel grids. Knows nothing of bodies."""

from bodyseg.cut.expansion import NEIGHBOURS, contrast_weights, multilabel_cut

__all__ = ["NEIGHBOURS", "contrast_weights", "multilabel_cut"]

"""Results as files for other tools."""

from bodyseg.exports.coco import to_coco
from bodyseg.exports.folder import cut_out, write_outputs

__all__ = ["cut_out", "to_coco", "write_outputs"]

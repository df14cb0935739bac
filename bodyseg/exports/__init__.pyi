from .choices import Outputs as Outputs
from .coco import to_coco as to_coco
from .cutout import cut_out as cut_out
from .folder import write_outputs as write_outputs

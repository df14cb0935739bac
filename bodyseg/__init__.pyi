from .detectors.evidence import Evidence as Evidence
from .errors import BodysegError as BodysegError
from .errors import NoPersonFound as NoPersonFound
from .hints import Hints as Hints
from .model.labels import Clothing as Clothing
from .model.labels import Garment as Garment
from .model.labels import Keypoint as Keypoint
from .model.labels import Limb as Limb
from .model.labels import Part as Part
from .model.scene import Scene as Scene
from .model.skeleton import Joint as Joint
from .pipeline import resume as resume
from .pipeline import segment as segment
from .pipeline import segment_people as segment_people
from .result import Result as Result
from .result import load as load
from .sampling.diagnostics import diagnose as diagnose
from .sampling.invariance import check_move as check_move
from .sampling.trace import Trace as Trace
from .sampling.trace import load_trace as load_trace
from .settings import Settings as Settings

__version__: str

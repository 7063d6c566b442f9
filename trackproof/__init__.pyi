# The public names. Type checkers read this file, and so does the lazy loader, which takes only
# relative imports.
from .clavia.classification import classify as classify
from .clavia.classifier import Classifier as Classifier
from .core.errors import InputError as InputError
from .core.errors import TrackerError as TrackerError
from .core.geometry import Geometry as Geometry
from .core.protocol import Detections as Detections
from .core.protocol import Tracker as Tracker
from .core.protocol import Tracks as Tracks
from .core.run import Run as Run
from .core.sequence import Sequence as Sequence
from .simulator.detections import apply_faults as apply_faults
from .simulator.faults import Faults as Faults
from .simulator.library import load_scene as load_scene
from .simulator.truth import simulate as simulate
from .trackers.loading import TrackerSpec as TrackerSpec
from .trackers.loading import make_tracker as make_tracker
from .trackers.running import track as track

__version__: str

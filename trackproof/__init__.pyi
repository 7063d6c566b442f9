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
from .formats.reading import read_detections as read_detections
from .formats.reading import read_objects as read_objects
from .formats.reading import read_results as read_results
from .formats.reading import read_truth as read_truth
from .formats.writing import write_results as write_results
from .harness.identification import identify as identify
from .simulator.appearance import with_embeddings as with_embeddings
from .simulator.camera import Camera as Camera
from .simulator.datasets import simulate_dataset as simulate_dataset
from .simulator.detections import apply_faults as apply_faults
from .simulator.detector import Detector as Detector
from .simulator.detector import load_detector as load_detector
from .simulator.faults import CustomFault as CustomFault
from .simulator.faults import Faults as Faults
from .simulator.library import load_scene as load_scene
from .simulator.scene import Actor as Actor
from .simulator.scene import Flow as Flow
from .simulator.scene import Scene as Scene
from .simulator.truth import simulate as simulate
from .trackers.loading import TrackerSpec as TrackerSpec
from .trackers.loading import make_tracker as make_tracker
from .trackers.running import track as track
from .workflows.association import score_association as score_association
from .workflows.calibration.api import calibrate as calibrate
from .workflows.tracking import track_dataset as track_dataset

__version__: str
from .workflows.evaluation import evaluate as evaluate
from .workflows.tuning.api import tune as tune

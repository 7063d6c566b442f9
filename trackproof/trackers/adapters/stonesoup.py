"""Stone Soup's trackers, on points in the space of their updater's measurement model."""

from datetime import datetime, timedelta
from typing import Any

import numpy as np
from stonesoup.dataassociator.neighbour import GNNWith2DAssignment
from stonesoup.deleter.time import UpdateTimeStepsDeleter
from stonesoup.hypothesiser.distance import DistanceHypothesiser
from stonesoup.initiator.simple import MultiMeasurementInitiator
from stonesoup.measures import Mahalanobis
from stonesoup.models.measurement.linear import LinearGaussian
from stonesoup.models.transition.linear import (
    CombinedLinearGaussianTransitionModel,
    ConstantVelocity,
)
from stonesoup.predictor.kalman import KalmanPredictor
from stonesoup.tracker.simple import MultiTargetTracker
from stonesoup.types.detection import Detection
from stonesoup.types.state import GaussianState
from stonesoup.updater.kalman import KalmanUpdater

from trackproof.core.errors import InputError
from trackproof.core.geometry import Geometry
from trackproof.core.protocol import NO_ROW, Detections, Tracks
from trackproof.trackers.adapters.base import Adapter, returned_tracks
from trackproof.trackers.parameters import parameters_of

_EPOCH = datetime(1970, 1, 1)


class StoneSoupAdapter(Adapter):
    """Tracks are numbered as they appear. Frames with no time stamp are a second apart."""

    geometry = Geometry.POINT

    def __init__(self, inner: Any) -> None:
        super().__init__(inner)
        self._model: Any = getattr(getattr(inner, "updater", None), "measurement_model", None)
        if self._model is None:
            raise InputError("give the updater of a Stone Soup tracker its measurement_model")
        self._numbers: dict[str, int] = {}
        self._frames = 0

    def _step(self, detections: Detections) -> Tracks:
        if len(detections) and detections.boxes.shape[1] != self._model.ndim_meas:
            raise InputError(f"its measurement model takes {self._model.ndim_meas} coordinates")
        seconds = self._frames if detections.time is None else detections.time
        now, self._frames = _EPOCH + timedelta(seconds=seconds), self._frames + 1
        given = [
            Detection(point.copy(), timestamp=now, measurement_model=self._model)
            for point in detections.boxes
        ]
        _, tracks = self.inner.update_tracker(now, set(self._handed(given)))
        # A set has no order, and the same input must give the same numbers.
        places = {track: np.ravel(self._model.function(track.state)).tolist() for track in tracks}
        tracks = sorted(tracks, key=places.__getitem__)
        rows = {id(each): row for row, each in enumerate(given)}
        hypotheses = [getattr(track.state, "hypothesis", None) for track in tracks]
        # A mixture, as of JPDA, takes no one detection.
        single = "Mixture" not in type(self.inner).__name__
        taken = [rows.get(id(getattr(each, "measurement", None)), NO_ROW) for each in hypotheses]
        return returned_tracks(
            [self._numbers.setdefault(track.id, len(self._numbers) + 1) for track in tracks],
            [places[track] for track in tracks] or detections.boxes[:0],
            rows=taken if single else None,
        )


def _nearest_neighbour(
    dimensions: int = 2,
    measurement_std: float = 0.5,
    process_noise: float = 4.0,
    speed_std: float = 10.0,
    gate: float = 4.0,
    min_hits: int = 2,
    max_misses: int = 5,
) -> Any:
    """A Kalman filter at a constant velocity, with global nearest neighbours."""
    mapping = tuple(range(0, 2 * dimensions, 2))
    model = LinearGaussian(2 * dimensions, mapping, np.eye(dimensions) * measurement_std**2)
    motion = CombinedLinearGaussianTransitionModel([ConstantVelocity(process_noise)] * dimensions)
    updater = KalmanUpdater(model)
    hypothesiser = DistanceHypothesiser(KalmanPredictor(motion), updater, Mahalanobis(), gate)
    parts = {"data_associator": GNNWith2DAssignment(hypothesiser), "updater": updater}
    prior = GaussianState(np.zeros(2 * dimensions), np.diag([0, speed_std**2] * dimensions))
    initiator = MultiMeasurementInitiator(
        prior, UpdateTimeStepsDeleter(1), **parts, measurement_model=model, min_points=min_hits
    )
    return MultiTargetTracker(initiator, UpdateTimeStepsDeleter(max_misses + 1), None, **parts)


TRACKERS = {"gnn": _nearest_neighbour}


def defaults(name: str) -> dict[str, Any]:
    return parameters_of(TRACKERS[name]).defaults


def build(name: str, settings: dict[str, Any]) -> Adapter:
    return adapt(TRACKERS[name](**settings))


adapt = StoneSoupAdapter

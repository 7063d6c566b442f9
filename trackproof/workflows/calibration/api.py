"""``calibrate``: fit the simulator to a real detector, and show how well it fits."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

from trackproof.core.errors import InputError
from trackproof.execution.examples import Origin, read_examples
from trackproof.execution.identification import read_marked
from trackproof.formats.alignment.mismatches import refuse_other_unit
from trackproof.formats.pairing import Pair
from trackproof.metrics.pairs import DEFAULT_DISTANCE
from trackproof.simulator.detector import Detector, OperatingPoint
from trackproof.simulator.truth import simulate
from trackproof.workflows.calibration.evidence import Evidence
from trackproof.workflows.calibration.fitting import fit_detector, gather, operating_point, replay
from trackproof.workflows.calibration.goodness_of_fit import (
    Statistic,
    detector_statistics,
    scene_statistics,
)


@dataclass(frozen=True, eq=False)
class Calibration:
    """A fitted ``detector``, and the ``(truth, detections)`` pairs that it was fitted to.

    Attributes:
        origin: Inferred, where ``hindsight``'s tracks stood in for labels.
        doubt: Why they cannot be trusted, as a sentence; empty if they can.
    """

    detector: Detector
    pairs: list[Pair]
    distance: float
    origin: Origin = Origin.ANNOTATED
    doubt: str = ""

    @cached_property
    def _simulated(self) -> Evidence:
        truths = [truth for truth, _ in self.pairs]
        # Other seeds than the fit has seen.
        return replay(truths, self.detector.faults, self.distance, seed=1_000_000)

    @property
    def simulated(self) -> OperatingPoint:
        """``detector.observed``, as measured on the fitted faults over the same truth."""
        return operating_point(self._simulated)

    def statistics(self) -> dict[str, list[Statistic]]:
        """Real against simulated, by topic."""
        scene, truths = self.detector.scene, [truth for truth, _ in self.pairs]
        assert scene is not None
        alike = [
            simulate(scene.changed({"duration": max(truth.length, 1) / scene.frame_rate}), seed)
            for seed, truth in enumerate(truths)
        ]
        real = gather(self.pairs, self.distance)
        return detector_statistics(real, self._simulated, self.distance) | {
            "Scene": scene_statistics(truths, alike, scene.camera.focal_length)
        }


def calibrate(
    truth: Any = None,
    detections: Any = None,
    class_name: str | None = None,
    *,
    name: str = "detector",
    distance: float = DEFAULT_DISTANCE,
    **options: Any,
) -> Calibration:
    """Fit a detector's faults, and a scene like the truth's.

    Args:
        truth, detections: Files, folders, arrays, data frames or sequences. If only one is given,
            it is the detections, and ``hindsight``'s tracks stand in for the truth.
        class_name: The class to fit; by default the benchmark's usual one, or all.
        name: What reports call the detector.
        distance: For points, how far apart two are when their similarity reaches 0.
        options: ``geometry``, ``camera_motion``, ``sequences`` and ``offset``, as for
            ``read_marked``.
    """
    if truth is None or detections is None:
        if (found := truth if detections is None else detections) is None:
            raise InputError("give the detections to calibrate on")
        examples = read_examples(None, found, class_name, distance=distance, **options)
        pairs = [(each.truth, each.detections) for each in examples]
        doubt = examples[0].doubt
        credit = f"Fitted without labels, to hindsight's tracks. {doubt}".strip()
        detector = fit_detector(pairs, name, distance).model_copy(update={"credit": credit})
        return Calibration(detector, pairs, distance, Origin.INFERRED, doubt)
    pairs = read_marked(truth, detections, class_name, **options)
    refuse_other_unit(pairs, distance, has_option=True)
    return Calibration(fit_detector(pairs, name, distance), pairs, distance)

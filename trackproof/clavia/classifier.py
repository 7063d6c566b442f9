"""ClavIA for a tracker that carries annotation and update IDs itself."""

import numpy as np
from numpy.typing import ArrayLike

from trackproof.clavia.cases import cases_of
from trackproof.clavia.counts import CaseCounts
from trackproof.core.arrays import Ints, to_array


class Classifier:
    """Counts cases step by step, by the published method.

    Attributes:
        counts: The counts so far.
    """

    def __init__(self) -> None:
        self.counts = CaseCounts()

    def step(
        self, annotation_ids: ArrayLike, update_ids: ArrayLike, detection_ids: ArrayLike
    ) -> Ints:
        """Classify every live track after a step, and return the case of each.

        Args:
            annotation_ids: For each track, the identity of the detection that it was born from:
                0 or more for an object, -1 for clutter.
            update_ids: For each track, that of the detection that it took in this step, or -9999.
            detection_ids: The identities of this step's detections.

        Raises:
            ImpossibleCaseError: The IDs contradict each other. Nothing is counted.
        """
        annotations = to_array("annotation_ids", annotation_ids, np.int64, None)
        updates = to_array("update_ids", update_ids, np.int64, len(annotations))
        detected = to_array("detection_ids", detection_ids, np.int64, None)
        cases = cases_of(annotations, updates, np.isin(annotations, detected))
        self.counts += CaseCounts.of(cases)
        return cases

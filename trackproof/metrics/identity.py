"""IDF1, after Ristani et al., *Performance measures and a data set for multi-target, multi-camera
tracking* (2016)."""

from dataclasses import dataclass

import numpy as np

from trackproof.core.addable import Addable
from trackproof.core.arrays import Ints
from trackproof.core.assignment import assign_sparse
from trackproof.metrics.clear import ratio
from trackproof.metrics.links import Links, Numbering
from trackproof.metrics.pairs import Pairs


@dataclass(frozen=True)
class IdentityCounts(Addable):
    """Rows that agree, and that do not, once each object has one track for its whole life."""

    matches: int = 0
    misses: int = 0
    false_positives: int = 0

    def as_dict(self) -> dict[str, float]:
        truth, results = self.matches + self.misses, self.matches + self.false_positives
        return {
            "IDF1": ratio(2 * self.matches, truth + results),
            "IDR": ratio(self.matches, truth),
            "IDP": ratio(self.matches, results),
            "IDTP": self.matches,
            "IDFP": self.false_positives,
            "IDFN": self.misses,
        }


def match_identity(
    pairs: Pairs, objects: Numbering, tracks: Numbering, links: Links, threshold: float
) -> Ints:
    """For each object, its rows that agree with the one track that it is given."""
    # Unlike CLEAR and HOTA, TrackEval's Identity allows no rounding at the threshold.
    close = links.of_pair.compress(pairs.similarities >= threshold)
    shared = np.bincount(close, minlength=len(links.objects)).astype(np.float64)
    track_of = assign_sparse(
        links.objects, links.tracks, shared, len(objects.sizes), len(tracks.sizes)
    )
    chosen = track_of[links.objects] == links.tracks
    return np.bincount(links.objects[chosen], shared[chosen], len(objects.sizes)).astype(np.int64)

"""What classes and embeddings add to the odds of a link, as far as the tracks bear them out."""

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from trackproof.core.arrays import Floats, Ints
from trackproof.core.assignment import Candidates
from trackproof.core.sequence import Sequence
from trackproof.trackers.hindsight.chains import Chains

_SAMPLES, _LEAST_SAMPLES, _CHUNK = 5000, 20, 20_000
_LEAST_ODDS, _MOST_ODDS = -8.0, 4.0

Looks = NDArray[np.float32]


class Likeness:
    """Learnt from ``chains``: rows far apart in one are alike, and rows of one frame are not."""

    def __init__(self, detections: Sequence, chains: Chains) -> None:
        self._classes = detections.classes
        self._class_odds = np.zeros(2)
        self._looks = None
        linked = np.flatnonzero(np.diff(chains.tracks) == 0)
        if self._classes is not None:
            shares = np.unique(self._classes, return_counts=True)[1] / len(detections)
            changes = np.diff(self._classes[chains.rows])[linked] != 0
            by_chance = 1 - np.sum(shares**2)
            flicker = (changes.sum() + 0.01 * by_chance) / (len(changes) + 1)
            if flicker < by_chance:
                self._class_odds = np.log([(1 - flicker) / (1 - by_chance), flicker / by_chance])
        if detections.embeddings is None or len(linked) < _LEAST_SAMPLES:
            return
        looks = detections.embeddings / _norms(detections.embeddings)
        looks -= looks.mean(axis=0)
        looks /= _norms(looks)
        places = linked[:: len(linked) // _SAMPLES + 1]
        firsts, lengths = (each[chains.tracks[places]] for each in (chains.firsts, chains.lengths))
        opposite = (firsts + (places - firsts + lengths // 2) % lengths).astype(np.int64)
        same = _dots(looks, chains.rows[places], chains.rows[opposite])
        rows = np.flatnonzero(np.diff(detections.frames) == 0)
        rows = rows[:: len(rows) // _SAMPLES + 1]
        if len(rows) < _LEAST_SAMPLES:
            return
        other = _dots(looks, rows, rows + 1)
        # Some of the links are wrong, so the likest of them say most about the right ones.
        usual, high = np.quantile(same, [0.6, 0.9])
        spread = ((high - usual) ** 2 + other.var()) / 2 + 1e-4
        self._looks, self._even = looks, (usual + other.mean()) / 2
        self._slope = max(usual - other.mean(), 0) / spread

    @property
    def most(self) -> float:
        """The most that it adds."""
        return float(self._class_odds[0]) + (0.0 if self._looks is None else _MOST_ODDS)

    def odds(self, chains: Chains, links: Candidates) -> Floats:
        odds = np.zeros(len(links.rows))
        if self._classes is not None and self._class_odds.any():
            labels = chains.commonest(self._classes)
            odds += self._class_odds[(labels[links.rows] != labels[links.columns]).astype(int)]
        if self._looks is not None:
            # The product of two means is the mean likeness of all pairs, whatever the lengths.
            shares = (1 / chains.lengths[chains.tracks]).astype(np.float32)
            shape = len(chains.lengths), len(self._looks)
            means = csr_array((shares, (chains.tracks, chains.rows)), shape) @ self._looks
            alike = _dots(means, links.rows, links.columns)
            odds += np.clip(self._slope * (alike - self._even), _LEAST_ODDS, _MOST_ODDS)
        return odds


def _norms(vectors: Looks) -> Looks:
    norms: Looks = np.linalg.norm(vectors, axis=1, keepdims=True)
    return np.maximum(norms, np.float32(1e-12))


def _dots(vectors: Looks, these: Ints, those: Ints) -> Floats:
    dots = np.empty(len(these))
    for start in range(0, len(these), _CHUNK):
        part = slice(start, start + _CHUNK)
        dots[part] = np.einsum("ij,ij->i", vectors[these[part]], vectors[those[part]])
    return dots

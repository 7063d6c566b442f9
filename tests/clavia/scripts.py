"""Runs written out by hand: what was detected, and what each track took."""

import numpy as np

from trackproof import Sequence, Tracks
from trackproof.clavia.classification import classify
from trackproof.execution.collecting import collect

IDENTITIES = {"A": 0, "B": 1, "C": 2}


def scripted(*steps):
    """Classify steps such as ``("ABx", {1: "A", 2: None})``.

    Capitals are objects, "a" and "b" duplicates of them, and other letters clutter.
    """
    letters = "".join(detected for detected, _ in steps)
    detections = Sequence(
        frames=np.repeat(np.arange(len(steps)) + 1, [len(detected) for detected, _ in steps]),
        ids=[IDENTITIES.get(letter, -1) for letter in letters],
        duplicate_of=[IDENTITIES[letter.upper()] if letter in "ab" else -1 for letter in letters],
        boxes=np.zeros((len(letters), 2)),
        length=len(steps),
    )
    outputs = [
        Tracks(
            list(taken),
            np.zeros((len(taken), 2)),
            rows=[detected.index(letter) if letter else -1 for letter in taken.values()],
        )
        for detected, taken in steps
    ]
    return classify(collect(detections, outputs))


def totals(counts):
    return "/".join(str(counts.as_dict()[name]) for name in ("TP", "TN", "FP", "FN"))

"""A detector's mistakes about classes."""

import numpy as np

from trackproof.core.arrays import Ints
from trackproof.core.errors import InputError
from trackproof.core.sequence import Sequence
from trackproof.simulator.faults import Faults
from trackproof.simulator.randomness import hold, stream
from trackproof.simulator.targets import Targets


def mistaken_classes(targets: Targets, faults: Faults, seed: int) -> Ints | None:
    """The class that each row is taken for. Truth without classes counts as all of class 0."""
    truth = targets.truth
    if not (faults.confusion.rate or faults.flicker.rate):
        return truth.classes
    right = np.zeros(len(truth), np.int64) if truth.classes is None else truth.classes
    known = np.union1d(right, np.array(list(truth.class_names), np.int64))
    if len(known) == 1:
        known = np.append(known, known + 1)
    classes = right
    for name, mistakes in (("confusion", faults.confusion), ("flicker", faults.flicker)):
        if not (mistakes.rate and len(truth)):
            continue
        # The draw that starts a spell also chooses its class, which so lasts as long.
        draws = stream(seed, name).random(len(truth))
        hold(draws, targets.previous, mistakes.length)
        steps = 1 + (draws * 2**20 % 1 * (len(known) - 1)).astype(np.int64)
        wrong = known[(known.searchsorted(right) + steps) % len(known)]
        if mistakes.mistaken_for:
            wrong = classes.copy()
            for actual, other in mistakes.mistaken_for.items():
                wrong[right == _number(actual, truth)] = _number(other, truth)
        classes = np.where(draws < mistakes.rate, wrong, classes)
    return classes


def _number(label: str | int, truth: Sequence) -> int:
    numbers = {name.casefold(): number for number, name in truth.class_names.items()}
    if (text := str(label).casefold()) in numbers:
        return numbers[text]
    if text.isdecimal():
        return int(text)
    there_are = ", ".join(truth.class_names.values()) or "none with a name"
    raise InputError(f"mistaken_for names the class {label}, and the truth has {there_are}")

"""Giving classes other names and numbers: the user's, or those that the truth has."""

import re
from collections.abc import Mapping
from itertools import count
from typing import Any

import numpy as np

from trackproof.core.sequence import Sequence
from trackproof.formats.classes import SYNONYMS

_NUMBER = re.compile(r"-1|[0-9]{1,18}")


def with_class_numbers_of(truth: Sequence, other: Sequence, has_numbers: bool) -> dict[str, Any]:
    """The changes to ``other`` that give each of its classes the number that it has in the truth.

    Classes pair by name where both sides have names, and otherwise by number. ``has_numbers``
    says that the numbers of named classes are the file's own.
    """
    if other.classes is None or truth.classes is None or other.class_names == truth.class_names:
        return {}
    if not truth.class_names:
        return {"class_names": {}} if has_numbers else {}
    if not other.class_names:
        return {}
    names = dict(truth.class_names)
    numbers = {name.casefold(): number for number, name in names.items()}
    own = {name.casefold() for name in other.class_names.values()}
    for name, synonym in SYNONYMS.items():
        if synonym in numbers and synonym not in own:
            numbers.setdefault(name, numbers[synonym])
    present, rows = np.unique(other.classes, return_inverse=True)
    renumbered, free = (
        present.tolist(),
        max([*names, *np.unique(truth.classes).tolist(), *present.tolist()]) + 1,
    )
    for index, number in enumerate(renumbered):
        if (label := other.class_names.get(number)) is not None:
            renumbered[index] = numbers.setdefault(label.casefold(), free + index)
            names.setdefault(renumbered[index], label)
    return {"classes": np.array(renumbered, np.int64)[rows], "class_names": names}


def renamed(sequence: Sequence, renamings: Mapping[str, str], by_number: bool) -> Sequence:
    """Give classes other names or numbers. Those that then have the same name become one."""
    if sequence.classes is None or not renamings:
        return sequence
    present, rows = np.unique(sequence.classes, return_inverse=True)
    labels = {}
    for number in dict.fromkeys([*present.tolist(), *sequence.class_names]):
        name = sequence.class_names.get(number)
        new = renamings.get(str(number)) if by_number else None
        labels[number] = renamings.get((name or "").casefold()) or new or name or str(number)
    stated = {int(label) for label in labels.values() if _NUMBER.fullmatch(label)}
    free = count(max([*labels, *stated], default=0) + 1)
    numbers = {label: int(label) for label in labels.values() if _NUMBER.fullmatch(label)}
    names: dict[int, str] = {}
    # A class that keeps its name keeps its number, and those that join it take that.
    for number in sorted(labels, key=lambda n: labels[n] != sequence.class_names.get(n)):
        if (key := labels[number].casefold()) not in numbers:
            numbers[key] = next(free) if number in stated else number
            names[numbers[key]] = labels[number]
    classes = np.array([numbers[labels[n].casefold()] for n in present.tolist()], np.int64)
    return sequence.replace(classes=classes[rows], class_names=names)

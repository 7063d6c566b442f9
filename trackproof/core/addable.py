"""Counts that combine by addition, so that scores are never averaged."""

from typing import Self


class Addable:
    """For dataclasses: ``a + b`` adds field by field, and ``sum`` works on a list of them."""

    def __add__(self, other: Self) -> Self:
        theirs = vars(other)
        return type(self)(**{name: value + theirs[name] for name, value in vars(self).items()})

    def __radd__(self, zero: int) -> Self:
        return self if zero == 0 else NotImplemented

"""Counts and lists as they stand in a sentence."""

import difflib
from collections.abc import Collection, Iterable


def counted(count: int, noun: str, plural: str = "") -> str:
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"


def listed(names: list[str]) -> str:
    """``a, b and c``."""
    return " and ".join([", ".join(names[:-1]), names[-1]] if len(names) > 2 else names)


def first_few(names: Iterable[str], most: int = 10) -> str:
    """``a, b, ...``: a user's data may have thousands."""
    names = list(names)
    return ", ".join(names[:most]) + ", ..." * (len(names) > most)


def choices(wrong: str, known: Collection[str]) -> str:
    """The end of an error message: the nearest name, and all of them."""
    if not known:
        return "it has none"
    nearest = difflib.get_close_matches(wrong, known, n=1)
    guess = f"did you mean {nearest[0]}? The" if nearest else "the"
    return f"{guess} choices are {', '.join(known)}"


def capitalised(text: str) -> str:
    """Unlike ``str.capitalize``, this leaves an "ID" in the text as it is."""
    return text[:1].upper() + text[1:]

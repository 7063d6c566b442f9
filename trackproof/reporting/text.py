"""Small helpers for sentences, and for the names that users put in them."""

from trackproof.reporting.tables import printable


def printable_lines(text: str) -> str:
    """Spell out control characters, which XML forbids, but keep the line breaks."""
    return "\n".join(map(printable, text.split("\n")))


def shortened(text: str, width: int) -> str:
    """One line of at most ``width`` characters. The middle goes, since names differ at the ends."""
    line = printable(" ".join(text.split()))
    return line if len(line) <= width else f"{line[: width // 2]}…{line[-((width - 1) // 2) :]}"


def counted(count: int, noun: str, plural: str = "") -> str:
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"


def listed(names: list[str]) -> str:
    """``a, b and c``."""
    return " and ".join([", ".join(names[:-1]), names[-1]] if len(names) > 2 else names)


def capitalised(text: str) -> str:
    """Unlike ``str.capitalize``, this leaves an "ID" in the text as it is."""
    return text[:1].upper() + text[1:]

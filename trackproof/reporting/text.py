"""Users' names and messages, made fit to show."""

from trackproof.reporting.tables import printable


def printable_lines(text: str) -> str:
    """Spell out control characters, which XML forbids, but keep the line breaks."""
    return "\n".join(map(printable, text.split("\n")))


def shortened(text: str, width: int) -> str:
    """One line of at most ``width`` characters. The middle goes, since names differ at the ends."""
    line = printable(" ".join(text.split()))
    return line if len(line) <= width else f"{line[: width // 2]}…{line[-((width - 1) // 2) :]}"

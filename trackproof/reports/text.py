"""Making text from users safe to write into pages, pictures, XML and terminals."""

import re

# What XML 1.0 forbids, and what a terminal would act on instead of showing.
_UNPRINTABLE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff]")


def printable(text: object) -> str:
    """``text`` with a replacement mark for each control character other than tab and newline."""
    return _UNPRINTABLE.sub("\ufffd", str(text))


def shortened(text: str, width: int) -> str:
    """One line of at most ``width`` characters. The middle goes, since names differ at the ends."""
    line = " ".join(printable(text).split())
    return line if len(line) <= width else f"{line[: width // 2]}…{line[-((width - 1) // 2) :]}"


def counted(count: int, noun: str, plural: str = "") -> str:
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"


def listed(names: list[str]) -> str:
    """``a, b and c``."""
    return " and ".join([", ".join(names[:-1]), names[-1]] if len(names) > 2 else names)

"""The command lines that a report offers."""

import hashlib
import re

from trackproof.core.system import command_line


def in_own_folder(words: list[str], part: str) -> str:
    """With a folder that no other command has, so that it can replace only its own output."""
    return command_line([*words, "-o", own_folder(words, part)])


def own_folder(words: list[str], part: str) -> str:
    name = re.sub(r"\W+", "-", part)
    digest = hashlib.sha256(repr(words).encode()).hexdigest()[:4]
    return f"trackproof-again/{name}-{digest}"

"""MOTChallenge's ``seqinfo.ini``: a sequence's length, frame rate and image size."""

import configparser
import math
from typing import Any

from trackproof.core.errors import InputError
from trackproof.core.sequence import Sequence
from trackproof.formats.files import File

SEQINFO = "seqinfo.ini"


def seqinfo_for(file: File, name: str) -> File | None:
    """The ``seqinfo.ini`` of the sequence folder that a file lies in, if there is one."""
    path = file.path if file.archive else file.absolute_path
    folders = (folder for folder in path.parents[:2] if folder.name.removesuffix(".zip") == name)
    return next(filter(None, (file.beside(folder / SEQINFO) for folder in folders)), None)


def read_seqinfo(file: File) -> dict[str, Any]:
    """Arguments for ``Sequence``, as far as the file gives them."""
    parser = configparser.ConfigParser(
        interpolation=None, strict=False, inline_comment_prefixes=("#", ";")
    )
    lines = file.read().decode("utf-8-sig", "replace").splitlines()
    try:
        parser.read_file(map(str.strip, lines), source=str(file.path))
    except configparser.Error as error:
        raise InputError(f"{file.path} cannot be read; correct or delete it: {error}") from error
    entries = {key: text for section in parser.values() for key, text in section.items()}

    def number(key: str, whole: bool = True) -> Any:
        text = entries.get(key.lower(), "").strip("\"'")
        try:
            value = float(text or 0)
        except ValueError:
            value = math.nan
        if not 0 <= value < 2**53 or (whole and not value.is_integer()):
            raise InputError(f"{file.path}: {key} is {text!r}; give a positive number")
        return int(value) if whole else value

    size = number("imWidth"), number("imHeight")
    fields = {
        "length": number("seqLength"),
        "frame_rate": number("frameRate", whole=False),
        "image_size": size if all(size) else None,
    }
    return {key: value for key, value in fields.items() if value}


def seqinfo_text(name: str, sequence: Sequence) -> str:
    entries: dict[str, object] = {"name": name, "imDir": "img1"}
    if sequence.frame_rate is not None:
        entries["frameRate"] = str(float(sequence.frame_rate)).removesuffix(".0")
    entries["seqLength"] = sequence.length
    if sequence.image_size is not None:
        entries["imWidth"], entries["imHeight"] = sequence.image_size
    entries["imExt"] = ".jpg"
    return "[Sequence]\n" + "".join(f"{key}={value}\n" for key, value in entries.items())

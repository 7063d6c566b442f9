"""The libraries of the ``vision`` extra, imported only when there is something to compute."""

import importlib
import os
from typing import Any

from trackproof.core.errors import InputError

_DEFAULTS = {
    # Left alone, these probe the network, report usage, and install what they find missing.
    "YOLO_OFFLINE": "true",
    "YOLO_AUTOINSTALL": "false",
    "ORT_DISABLE_TELEMETRY": "1",
    "HF_HUB_DISABLE_TELEMETRY": "1",
    # A .pt file is a pickle. This lets it build known layers and run no other code.
    "ULTRALYTICS_SAFE_LOAD": "true",
    # Ultralytics logs to standard output, which is for results.
    "YOLO_VERBOSE": "false",
}


class MissingLibraryError(InputError):
    """The ``vision`` extra is not installed."""


def set_safe_defaults() -> None:
    """The libraries read these as they are imported. What the user has set stands."""
    for variable, value in _DEFAULTS.items():
        os.environ.setdefault(variable, value)


def library(name: str) -> Any:
    """Import a module of the extra, with its telemetry and update checks off."""
    set_safe_defaults()
    try:
        return importlib.import_module(name)
    except ImportError as error:
        raise MissingLibraryError(
            f"this needs the vision extra ({error}); "
            "in a clone of trackproof, run: pip install '.[vision]'"
        ) from error

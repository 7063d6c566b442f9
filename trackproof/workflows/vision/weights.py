"""From a model's name to its file. A name is downloaded once, into the cache."""

import logging
import re
import shutil
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from trackproof.core.errors import InputError
from trackproof.core.storage import atomic_path
from trackproof.workflows.vision.cache import content_digest
from trackproof.workflows.vision.libraries import library

_PART = r"\w[\w.-]*"
_HUB_FILE = re.compile(rf"hf:({_PART}/{_PART})/({_PART}(?:/{_PART})*)")
_TIMM_NAME = re.compile(rf"timm:({_PART})")
_ULTRALYTICS_NAME = re.compile(r"(yolo[\w-]+)(\.pt)?")
_ALIASES = {"resnet18": "timm:resnet18.a1_in1k"}

_notices = logging.getLogger("trackproof")


@dataclass(frozen=True)
class Weights:
    """A model's file, or the folder of an exported one."""

    path: Path

    @property
    def name(self) -> str:
        return self.path.name if self.path.is_dir() else self.path.stem

    @property
    def files(self) -> list[Path]:
        if self.path.is_dir():
            return sorted(each for each in self.path.rglob("*") if each.is_file())
        # OpenVINO and large ONNX models keep their numbers beside the graph.
        beside = {".xml": ".bin", ".onnx": ".onnx.data"}.get(self.path.suffix)
        numbers = [self.path.with_suffix(beside)] if beside else []
        return [self.path, *filter(Path.is_file, numbers)]

    @cached_property
    def digest(self) -> str:
        return content_digest(self.files)


def find_weights(model: str | Path, cache: Path) -> Weights:
    """A path, an Ultralytics name, ``resnet18``, ``timm:NAME`` or ``hf:OWNER/REPO/FILE``."""
    if Path(model).exists():
        return Weights(Path(model).absolute())
    name = _ALIASES.get(str(model).lower(), str(model))
    folder = cache.absolute() / "weights"
    if hub := _HUB_FILE.fullmatch(name):
        return _from_hub(hub[1], hub[2], folder / hub[1] / hub[2])
    if timm := _TIMM_NAME.fullmatch(name):
        return _from_hub(f"timm/{timm[1]}", "model.safetensors", folder / f"{timm[1]}.safetensors")
    if yolo := _ULTRALYTICS_NAME.fullmatch(name.lower()):
        return _from_ultralytics(folder / f"{yolo[1]}.pt")
    raise InputError(
        f"there is no model {model}; give a file, an Ultralytics name such as yolo11n, resnet18, "
        "timm:NAME or hf:OWNER/REPOSITORY/FILE"
    )


def _from_hub(repository: str, file: str, path: Path) -> Weights:
    if not path.exists():
        hub = library("huggingface_hub")
        _notices.info("Downloading %s of %s from Hugging Face.", file, repository)
        try:
            downloaded = hub.hf_hub_download(repository, file)
        except Exception as error:
            raise _not_downloaded(f"{repository}/{file}", error) from error
        with atomic_path(path) as scratch:
            shutil.copyfile(downloaded, scratch)
    return Weights(path)


def _from_ultralytics(path: Path) -> Weights:
    if not path.exists():
        downloads = library("ultralytics.utils.downloads")
        if path.name not in downloads.GITHUB_ASSETS_NAMES:
            raise InputError(
                f"{path.name} is neither a file nor a model that Ultralytics publishes"
            )
        _notices.info("Downloading %s from Ultralytics' releases on GitHub.", path.name)
        # The name picks the asset, so a partial download is kept apart by its folder.
        partial = path.parent / ".partial" / path.name
        partial.parent.mkdir(parents=True, exist_ok=True)
        partial.unlink(missing_ok=True)
        try:
            found = Path(downloads.attempt_download_asset(partial))
            with atomic_path(path) as scratch:
                shutil.copyfile(found, scratch)
        except OSError as error:
            raise _not_downloaded(path.name, error) from error
        finally:
            partial.unlink(missing_ok=True)
    return Weights(path)


def _not_downloaded(name: str, error: Exception) -> InputError:
    cause = str(error).strip().partition("\n")[0]
    return InputError(f"{name} could not be downloaded ({cause}); check the name, or give a file")

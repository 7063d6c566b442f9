"""Scenes by name or from users' files."""

from functools import cache
from pathlib import Path
from typing import Any

from trackproof.core.errors import InputError
from trackproof.core.loading import load
from trackproof.core.settings import read_toml
from trackproof.core.storage import unstamped
from trackproof.simulator.scene import Scene

SCENE_VERSION = 1
_FOLDER = Path(__file__).with_name("scenes")
SCENES = tuple(sorted(path.stem for path in _FOLDER.glob("*.toml")))


def load_scene(source: str | Path, **changes: Any) -> Scene:
    """A scene with some settings changed: ``load_scene("crowd", geometry="cuboid", density=2)``.

    ``source`` is one of ``SCENES``, a TOML file, or ``file.py:name`` or ``module:name`` of a
    ``Scene`` or of a function that returns one.
    """
    name = str(source).lower().replace("-", "_").replace(" ", "_")
    if name in SCENES:
        scene = _named(name)
    elif name.endswith(".toml"):
        scene = _read(Path(source))
    elif ":" in name:
        found = load(str(source))
        scene = found() if callable(found) else found
        if not isinstance(scene, Scene):
            raise InputError(f"{source} gives a {type(scene).__name__}, and must give a Scene")
    else:
        raise InputError(
            f"there is no scene {source}; give one of {', '.join(SCENES)}, a TOML file, "
            "or file.py:name"
        )
    return scene.changed(changes) if changes else scene


@cache
def _named(name: str) -> Scene:
    return _read(_FOLDER / f"{name}.toml")


def _read(path: Path) -> Scene:
    values = read_toml(path)
    if "format" in values:
        values = unstamped("scene", SCENE_VERSION, values, path)
    return Scene.parse({"name": path.stem, **values}, path)

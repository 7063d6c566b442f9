"""A detector's fitted faults, with the kind of scene that it was fitted in."""

import re
from functools import cache
from pathlib import Path
from typing import Any, Self

import tomli_w
from pydantic import Field, NonNegativeFloat

from trackproof.core.errors import InputError
from trackproof.core.geometry import Geometry
from trackproof.core.settings import Settings, Share, read_toml
from trackproof.core.storage import sealed, sealed_toml, stamped, unstamped, write_files
from trackproof.simulator.faults import Faults
from trackproof.simulator.scene import Scene

_KIND, _VERSION = "detector", 1
DETECTOR_FILE = sealed_toml("a detector file", _KIND)
_FOLDER = Path(__file__).with_name("profiles")
PROFILES = tuple(sorted(path.stem for path in _FOLDER.glob("*.toml")))
_DEFAULTS = {
    Geometry.BOX: "mot17-frcnn",
    Geometry.CUBOID: "kitti-pointrcnn",
    Geometry.POINT: "kitti-pointrcnn",
}


class OperatingPoint(Settings):
    """What was measured on the real detections. It labels sweeps, and changes no simulation.

    Attributes:
        objects: True objects in a frame.
        misses: The share of them that were not detected.
        noise: The root mean square of position errors, in the units of ``position.std``.
        clutter: False detections in a frame.
    """

    objects: NonNegativeFloat = 0.0
    misses: Share = 0.0
    noise: NonNegativeFloat = 0.0
    clutter: NonNegativeFloat = 0.0


class Detector(Settings):
    """What ``calibrate`` writes, and ``--detector`` reads.

    Attributes:
        scene: One scene like all the footage together.
        scenes: A long one for each kind of sequence in it, on which trackers are compared.
    """

    name: str = "detector"
    credit: str = ""
    geometry: Geometry = Geometry.BOX
    observed: OperatingPoint = Field(default_factory=OperatingPoint)
    faults: Faults = Field(default_factory=Faults)
    scene: Scene | None = None
    scenes: tuple[Scene, ...] = ()

    def scaled(self, *, misses: float = 1.0, noise: float = 1.0, clutter: float = 1.0) -> Faults:
        """The faults at multiples of this detector's miss rate, noise and clutter rate.

        Below 1, every cause of misses shrinks. Above it, since some causes are already certain,
        single misses make up the difference. A greater multiple misses a superset.
        """
        factors = {
            f"{name}.std": noise for name in ("position", "size", "heading", "range", "bearing")
        }
        factors |= {f"{name}.rate": clutter for name in ("clutter", "ghosts")}
        for name in ("misses", "bursts", "occlusion", "distance"):
            factors[f"{name}.rate"] = min(misses, 1.0)
        changes = {name: factor * self.faults.value(name) for name, factor in factors.items()}
        if misses > 1 and (usual := self.observed.misses) < 1:
            still_found = max(1 - misses * usual, 0.0) / (1 - usual)
            changes["misses.rate"] = 1 - (1 - self.faults.misses.rate) * still_found
        return self.faults.changed(changes)

    def for_geometry(self, geometry: Geometry | str) -> Self:
        """This detector for a tracker or scene of ``geometry``. Cuboids can serve as points."""
        if geometry == self.geometry:
            return self
        if (self.geometry, geometry) != (Geometry.CUBOID, Geometry.POINT):
            raise InputError(
                f"the detector {self.name} gives {self.geometry} shapes, and {geometry} shapes "
                f"are needed; calibrate one on those, or use {_DEFAULTS[Geometry(geometry)]}"
            )
        noise = self.faults.position
        flat = {"position.axes": noise.axes[::2], "position.bias": noise.bias[::2]}
        return self.model_copy(
            update={
                "geometry": Geometry.POINT,
                "faults": self.faults.changed(flat),
                "scene": self.scene and self.scene.changed({"geometry": geometry}),
                "scenes": tuple(each.changed({"geometry": geometry}) for each in self.scenes),
            }
        )

    def save(self, path: Path) -> None:
        """Write TOML, leaving out defaults."""
        values = self.model_dump(mode="json", exclude_defaults=True) | {"geometry": self.geometry}
        text = sealed(_compact(tomli_w.dumps(stamped(_KIND, _VERSION, values))))
        write_files({path: (DETECTOR_FILE, text.encode())})


def _compact(toml: str) -> str:
    """Put each list of numbers on one line."""
    return re.sub(
        r"\[\n((?: +[-+.e\d]+,\n)+) *\]", lambda found: f"[{' '.join(found[1].split())[:-1]}]", toml
    )


def load_detector(source: str | Path | Detector) -> Detector:
    """One of the shipped ``PROFILES`` by name, or a detector file."""
    if isinstance(source, Detector):
        return source
    name = str(source).lower().replace("_", "-")
    if name in PROFILES:
        return _shipped(name)
    if not Path(source).exists():
        raise InputError(
            f"there is no detector {source}; give a file from `trackproof calibrate`, or one of "
            f"{', '.join(PROFILES)}"
        )
    return _read(Path(source))


@cache
def _shipped(name: str) -> Detector:
    return _read(_FOLDER / f"{name}.toml")


def _read(path: Path) -> Detector:
    values: dict[str, Any] = read_toml(path)
    if "format" in values:
        values = unstamped(_KIND, _VERSION, values, path)
    return Detector.parse({"name": path.stem, **values}, path)


def default_detector(geometry: Geometry | str) -> Detector:
    """The shipped profile that stands in where the user has calibrated none."""
    return load_detector(_DEFAULTS[Geometry(geometry)]).for_geometry(geometry)

"""Simulated detectors whose parameters are known."""

from trackproof.simulator.datasets import simulate_dataset
from trackproof.simulator.detector import Detector
from trackproof.simulator.faults import Faults

COMMON = {
    "position.correlated": 0.7,
    "position.memory": 6,
    "position.tails": 0.3,
    "position.by_occlusion": 0.5,
    "position.by_remoteness": 0.3,
    "position.by_score": 0.2,
    "misses.rate": 0.04,
    "bursts.rate": 0.06,
    "bursts.length": 8,
    "occlusion.rate": 0.8,
    "occlusion.midpoint": 0.4,
    "occlusion.softness": 0.08,
    "scores.correlated": 0.6,
    "scores.memory": 5,
    "clutter.rate": 1.0,
    "ghosts.rate": 0.8,
    "ghosts.lifetime": 10,
    "ghosts.near": 0.6,
    "ghosts.offset": 1.2,
    "ghosts.jitter": 0.02,
}
SIZED = {"size.std": 0.03, "size.correlated": 0.5}
KNOWN = {
    "box": COMMON | SIZED | {"position.std": 0.025},
    "cuboid": COMMON
    | SIZED
    | {
        "position.std": 0.06,
        "heading.std": 0.05,
        "flips.rate": 0.05,
        "flips.length": 3,
        "distance.rate": 0.7,
        "distance.midpoint": 2.5,
    },
    "point": {name: value for name, value in COMMON.items() if "occlusion" not in name}
    | {"position.std": 0.06, "ghosts.near": 0.0},
}
del KNOWN["point"]["ghosts.offset"]
LEVELS = {"scores.levels": (0.3, 0.9), "clutter.levels": (0.0, 0.4), "ghosts.levels": (0.2, 0.8)}
# Each estimate's standard deviation over other seeds: the largest of the three geometries'.
SAMPLING_ERRORS = {
    "position.std": 0.002,
    "position.correlated": 0.013,
    "position.memory": 0.33,
    "position.tails": 0.04,
    "position.by_occlusion": 0.07,
    "position.by_remoteness": 0.05,
    "position.by_score": 0.01,
    "size.std": 0.0009,
    "size.correlated": 0.013,
    "heading.std": 0.0004,
    "flips.rate": 0.003,
    "flips.length": 0.09,
    "misses.rate": 0.0026,
    "bursts.rate": 0.007,
    "bursts.length": 1.1,
    "occlusion.rate": 0.037,
    "occlusion.midpoint": 0.016,
    "occlusion.softness": 0.015,
    "distance.rate": 0.04,
    "distance.midpoint": 0.055,
    "scores.correlated": 0.017,
    "scores.memory": 0.29,
    "clutter.rate": 0.016,
    "ghosts.rate": 0.045,
    "ghosts.lifetime": 0.6,
    "ghosts.near": 0.07,
    "ghosts.offset": 0.07,
    "ghosts.jitter": 0.0004,
}


def known_pairs(geometry, seed, duration=200):
    """Truth and detections from the detector ``KNOWN[geometry]``."""
    detector = Detector(geometry=geometry, faults=Faults().changed(KNOWN[geometry] | LEVELS))
    scene = "crossing" if geometry == "box" else "highway"
    return simulate_dataset(scene, detector, {"duration": duration}, [seed])

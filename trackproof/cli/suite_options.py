"""The options that ``stress`` and ``compare`` share. Each is an argument of their Python calls."""

from collections.abc import Callable
from typing import Any

import click

from trackproof.cli.options import EXISTING_PATH, camera_motion_option, class_option

_OPTIONS = [
    click.option("--suite", type=EXISTING_PATH, help="A suite in TOML, with its axes and limits."),
    click.option(
        "--effort",
        type=click.Choice(["quick", "default", "thorough"], case_sensitive=False),
        help="How much to run. quick takes about half the steps of default.",
    ),
    click.option(
        "--scene",
        "scenes",
        metavar="SCENE",
        multiple=True,
        help="Simulate this scene, named or in a file. May be repeated.",
    ),
    click.option(
        "--data",
        type=EXISTING_PATH,
        help="Use real annotations: a KITTI or MOTChallenge folder, or one file.",
    ),
    class_option,
    click.option(
        "--detections",
        type=EXISTING_PATH,
        help="Real detections. Without --data, truth is inferred.",
    ),
    camera_motion_option,
    click.option(
        "--detector",
        metavar="FILE",
        help="Centre the sweeps on this detector: a file from calibrate, a profile, or 'perfect'.",
    ),
    click.option(
        "--geometry",
        type=click.Choice(["box", "cuboid", "point"], case_sensitive=False),
        help="The shapes to track.  [default: the tracker's own]",
    ),
    click.option("--seed", type=click.IntRange(min=0), help="Draw other scenes.  [default: 0]"),
    click.option(
        "--only",
        metavar="PART",
        multiple=True,
        help="Run one part: an axis, 'misses=0.2', 'misses,clutter', 'swap' or 'invariants'.",
    ),
    click.option(
        "--workers",
        type=click.IntRange(min=0),
        help="How many processes; 0 runs in this one, for a debugger.  [default: all cores]",
    ),
    click.option("--scheduler", metavar="ADDRESS", help="Run on this Dask cluster."),
    click.option(
        "--timeout",
        type=float,
        metavar="SECONDS",
        help="A step that computes or sleeps for longer is a hang.  [default: 10]",
    ),
]


def suite_options(command: Callable[..., Any]) -> Callable[..., Any]:
    for option in reversed(_OPTIONS):
        command = option(command)
    return command


def given(options: dict[str, Any]) -> dict[str, Any]:
    """The options that were typed; the Python calls hold the defaults."""
    return {name: value for name, value in options.items() if value not in (None, ())}

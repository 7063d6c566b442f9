"""The options that ``stress`` and ``compare`` share. Each is an argument of their Python calls."""

import click

from trackproof.cli import options

suite_options = options.together(
    click.option(
        "--suite", type=options.EXISTING_PATH, help="A suite in TOML, with its axes and limits."
    ),
    click.option(
        "--effort",
        type=options.EFFORT,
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
        type=options.EXISTING_PATH,
        help="Use real annotations: a KITTI or MOTChallenge folder, or one file.",
    ),
    options.class_option,
    click.option(
        "--detections",
        type=options.EXISTING_PATH,
        help="Real detections. Without --data, truth is inferred.",
    ),
    options.reading_option(
        "--offset",
        type=int,
        metavar="N",
        help="Add N to the frame numbers of output files and, with --data, of the detections.",
    ),
    options.camera_motion_option,
    click.option(
        "--detector",
        metavar="FILE",
        help="Centre the sweeps on this detector: a file from calibrate, a profile, or 'perfect'.",
    ),
    click.option(
        "--geometry",
        type=options.GEOMETRY,
        help="The shapes to track.  [default: the tracker's own]",
    ),
    click.option("--seed", type=click.IntRange(min=0), help="Draw other scenes.  [default: 0]"),
    click.option(
        "--only",
        metavar="PART",
        multiple=True,
        help="Run one part: an axis, 'misses=0.2', 'misses,clutter', 'swap' or 'invariants'.",
    ),
    options.workers_option,
    options.scheduler_option,
    options.timeout_option,
)

"""The tables of the ladder, for the terminal, Markdown and the report alike."""

from trackproof.benchmarks.mot17.ladder import RUNGS, STEPS
from trackproof.benchmarks.mot17.results import PLAIN, Gain, Group, LadderStudy
from trackproof.reports.digest import Table
from trackproof.reports.page import Cell
from trackproof.workflows.vision.camera import camera_kind

_NOT_RUN = Cell("", note="not run")


def ladder(study: LadderStudy, protocol: str = PLAIN) -> Table:
    """Means over the cells."""
    groups = _groups(study)
    headers = ["Rung", "HOTA", "IDF1", "MOTA", "Switches", *groups.values()]
    rows: list[list[object]] = []
    for name, rung in RUNGS.items():
        if name in study.not_run:
            rows.append([rung.label, _NOT_RUN, *["-"] * (len(headers) - 2)])
            continue
        means = [study.mean(name, each, protocol=protocol) for each in ("HOTA", "IDF1", "MOTA")]
        switches = f"{study.mean(name, 'IDSW', protocol=protocol):.1f}"
        parts = [study.mean(name, "HOTA", group, protocol=protocol) for group in groups]
        rows.append([rung.label, *means, switches, *parts])
    return Table(headers, rows)


def gains(study: LadderStudy) -> Table:
    groups = _groups(study)
    rows: list[list[object]] = []
    for step in STEPS:
        if gain := study.gain(step):
            margin = None if gain.margin is None else f"±{gain.margin:.3f}"
            parts = [_signed(study.gain(step, group)) for group in groups]
            parts.append(_signed(study.gain(step, tuned=False)))
            rows.append([step.idea, _signed(gain), margin, f"{gain.wins}/{gain.cells}", *parts])
    return Table(["Idea", "Gain", "95%", "Won", *groups.values(), "Untuned"], rows)


def pooled(study: LadderStudy) -> Table:
    protocol = study.protocols[-1]
    columns: list[tuple[Group, bool]] = [
        ("all", False),
        ("all", True),
        ("held_out", False),
        ("held_out", True),
    ]
    rows: list[list[object]] = [
        [RUNGS[name].label]
        + [_precise(study.pooled_hota(name, group, protocol, tuned)) for group, tuned in columns]
        for name in study.settings
    ]
    return Table(["Rung", "Defaults", "Tuned", "Held out, defaults", "Held out, tuned"], rows)


def backbones(study: LadderStudy) -> Table:
    best = best_rung(study)
    headers = ["Backbone", "Detections", "AP50", "AP", "HOTA", "HOTA, held out"]
    rows: list[list[object]] = [
        [each.backbone.label, each.detections, each.ap50, each.ap]
        + [study.mean(best, "HOTA", g, backbones=[each.backbone]) for g in ("all", "held_out")]
        for each in study.precisions
    ]
    return Table(headers, rows)


def sequences(study: LadderStudy) -> Table:
    rows: list[list[object]] = []
    for video in study.videos:
        speed = None if video.camera_speed is None else f"{video.camera_speed:.2f}"
        kind = camera_kind(video.camera_speed)
        rows.append([video.name, video.frames, speed, kind, "yes" if video.held_out else "no"])
    return Table(["Sequence", "Frames", "Camera, px a frame", "Camera", "Held out"], rows)


def searches(study: LadderStudy) -> Table:
    rows: list[list[object]] = [
        [name, each.before, each.after, settings or "the defaults"]
        for name, each in study.tuning.searches.items()
        for settings in [" ".join(f"{key}={value}" for key, value in each.settings.items())]
    ]
    return Table(["Search", "HOTA before", "HOTA after", "Settings"], rows)


def best_rung(study: LadderStudy) -> str:
    """By held-out HOTA, where anything was held out."""
    group: Group = "held_out" if "held_out" in _groups(study) else "all"
    return max(study.settings, key=lambda name: study.mean(name, "HOTA", group) or 0.0)


def _groups(study: LadderStudy) -> dict[Group, str]:
    """Those that are neither empty nor all of the sequences."""
    names: dict[Group, str] = {"held_out": "Held out", "static": "Static", "moving": "Moving"}

    def members(group: Group) -> list[str]:
        return [video.name for video in study.videos if video.belongs_to(group)]

    return {each: name for each, name in names.items() if members(each) not in ([], members("all"))}


def _signed(gain: Gain | None) -> Cell | None:
    if gain is None:
        return None
    clear = gain.margin is not None and abs(gain.mean) > gain.margin
    return Cell(f"{gain.mean:+z.3f}", "plain" if not clear else "good" if gain.mean > 0 else "bad")


def _precise(value: float | None) -> str | None:
    return None if value is None else f"{value:.4f}"

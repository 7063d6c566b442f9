"""The report of the ladder."""

from pathlib import Path
from statistics import fmean

from trackproof.benchmarks.mot17.ladder import RUNGS, STEPS
from trackproof.benchmarks.mot17.results import PLAIN, Backbone, Gain, Group, LadderStudy
from trackproof.benchmarks.study import write_study
from trackproof.core.wording import counted, listed
from trackproof.reporting.charts import Bars, Chart, Curves, HeatMap, Series
from trackproof.reporting.document import Document, Finding
from trackproof.reporting.tables import Cell, Grid
from trackproof.workflows.vision.camera import MOVING_FROM, camera_kind

_NOT_RUN = Cell("", note="not run")


def ladder(study: LadderStudy, protocol: str = PLAIN) -> Grid:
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
    return Grid(headers, rows)


def gains(study: LadderStudy) -> Grid:
    groups = _groups(study)
    rows: list[list[object]] = []
    for step in STEPS:
        if gain := study.gain(step):
            margin = None if gain.margin is None else f"±{gain.margin:.3f}"
            parts = [_signed(study.gain(step, group)) for group in groups]
            parts.append(_signed(study.gain(step, tuned=False)))
            rows.append([step.idea, _signed(gain), margin, f"{gain.wins}/{gain.cells}", *parts])
    return Grid(["Idea", "Gain", "95%", "Won", *groups.values(), "Untuned"], rows)


def pooled(study: LadderStudy) -> Grid:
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
    return Grid(["Rung", "Defaults", "Tuned", "Held out, defaults", "Held out, tuned"], rows)


def backbones(study: LadderStudy) -> Grid:
    best = best_rung(study)
    headers = ["Backbone", "Detections", "AP50", "AP", "HOTA", "HOTA, held out"]
    rows: list[list[object]] = [
        [each.backbone.label, each.detections, each.ap50, each.ap]
        + [study.mean(best, "HOTA", g, backbones=[each.backbone]) for g in ("all", "held_out")]
        for each in study.precisions
    ]
    return Grid(headers, rows)


def sequences(study: LadderStudy) -> Grid:
    rows: list[list[object]] = []
    for video in study.videos:
        speed = None if video.camera_speed is None else f"{video.camera_speed:.2f}"
        kind = camera_kind(video.camera_speed)
        rows.append([video.name, video.frames, speed, kind, "yes" if video.held_out else "no"])
    return Grid(["Sequence", "Frames", "Camera, px a frame", "Camera", "Held out"], rows)


def searches(study: LadderStudy) -> Grid:
    rows: list[list[object]] = [
        [name, each.before, each.after, settings or "the defaults"]
        for name, each in study.tuning.searches.items()
        for settings in [" ".join(f"{key}={value}" for key, value in each.settings.items())]
    ]
    return Grid(["Search", "HOTA before", "HOTA after", "Settings"], rows)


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


_TITLE = "The tracker ladder"
_FEW_FRAMES = 50
_CMC = next(step for step in STEPS if step.rung == "botsort-cmc")


def ladder_report(study: LadderStudy) -> Document:
    """A terminal has the findings and the main tables."""
    figures = _figures(study)
    document = Document(_TITLE, _scope(study))
    document.findings(_findings(study))
    document.command(study.command, typed=True)
    _add_ladder(document, study)
    document.charts(_ladder_chart(study))
    _add_gains(document, study)
    _add_backbones(document, study)
    document.charts(*filter(None, [figures["ap-by-size"], figures["hota-by-size"]]))
    with document.only("markdown", "html"):
        _add_sequences(document, study)
        document.charts(_sequence_chart(study))
        _add_tuning(document, study)
    return document


def write_ladder_report(study: LadderStudy, folder: Path | str) -> Path:
    """Write the results, the report, the tables and the figures. Returns the page's path."""
    return write_study(Path(folder), study, ladder_report(study), study.rows(), _figures(study))


def _figures(study: LadderStudy) -> dict[str, Chart | None]:
    return {
        "ladder": _ladder_chart(study),
        "sequences": _sequence_chart(study),
        "ap-by-size": _size_chart(study, "AP"),
        "hota-by-size": _size_chart(study, "HOTA"),
    }


def _scope(study: LadderStudy) -> str:
    videos = [video for video in study.videos if not video.is_excerpt]
    parts = [
        counted(len(videos), "sequence"),
        counted(sum(video.frames for video in videos), "frame"),
        f"detections: {listed([each.label for each in study.main_backbones])}",
    ]
    return "; ".join(parts + [f"{name}: {origin}" for name, origin in study.inputs.items()])


def _findings(study: LadderStudy) -> list[Finding]:
    best, tuning = best_rung(study), study.tuning
    group: Group = "held_out" if study.mean(best, "HOTA", "held_out") is not None else "all"
    after, before = (study.mean(best, "HOTA", group, tuned=each) for each in (True, False))
    where = "held-out" if group == "held_out" else "mean"
    findings = [
        Finding(
            f"The best {where} HOTA is {after:.3f}, from '{RUNGS[best].label}'.",
            detail=f"At its default settings it has {before:.3f}.",
        )
    ]
    kinds: tuple[Group, ...] = ("moving", "static")
    if moves := [f"{g.mean:+z.3f} on {k} cameras" for k in kinds if (g := study.gain(_CMC, k))]:
        findings.append(Finding(f"Camera-motion compensation moves HOTA by {listed(moves)}."))
    if (frames := tuning.last_frame - tuning.first_frame + 1) < _FEW_FRAMES:
        text = f"Tuning saw only {counted(frames, 'frame')}, too few to choose settings by."
        findings.append(Finding(text, "warning"))
    if harmed := [name for name in study.settings if _harmed_by_tuning(study, name)]:
        text = f"Tuning lowered the held-out HOTA of {_rungs(harmed)}."
        findings.append(Finding(text, "warning", "The tables give the defaults' figures too."))
    by_reason: dict[str, list[str]] = {}
    for name, reason in study.not_run.items():
        by_reason.setdefault(reason, []).append(name)
    for reason, names in by_reason.items():
        findings.append(Finding(f"Not run: {_rungs(names)}.", "warning", f"There are {reason}."))
    return findings


def _harmed_by_tuning(study: LadderStudy, rung: str) -> bool:
    after, before = (study.mean(rung, "HOTA", "held_out", tuned=each) for each in (True, False))
    return rung != "control" and after is not None and before is not None and after < before


def _number(rung: str) -> str:
    return RUNGS[rung].label.split()[0].rstrip(":")


def _rungs(names: list[str]) -> str:
    return f"rung{'s' * (len(names) > 1)} {listed(list(map(_number, names)))}"


def _add_ladder(document: Document, study: LadderStudy) -> None:
    document.heading("Rungs")
    cells = counted(len(study.values("bytetrack")), "cell")
    for protocol in study.protocols:
        document.text(
            f"Means over {cells} (a sequence with a backbone), under the {protocol} protocol. Any "
            "columns after the switches are HOTA on those sequences alone."
        )
        document.table(*ladder(study, protocol))
    document.text(f"HOTA from counts pooled over sequences, under the {protocol} protocol:")
    document.table(*pooled(study))


def _add_gains(document: Document, study: LadderStudy) -> None:
    document.heading("Gains")
    document.text(
        "Differences in HOTA within each cell, under the plain protocol, with Student's interval "
        "over sequences and the cells won. Untuned is the gain at the trackers' defaults. "
        "The control has BoT-SORT's box filter, and neither warps nor appearance."
    )
    document.table(*gains(study))


def _add_backbones(document: Document, study: LadderStudy) -> None:
    document.heading("Backbones")
    document.text(
        "AP ignores people who are under 25% visible. HOTA is the mean of "
        f"'{RUNGS[best_rung(study)].label}'."
    )
    document.table(*backbones(study))


def _add_sequences(document: Document, study: LadderStudy) -> None:
    document.heading("Sequences")
    document.text(f"A camera is moving from {MOVING_FROM:g} px a frame.")
    document.table(*sequences(study))


def _add_tuning(document: Document, study: LadderStudy) -> None:
    tuning = study.tuning
    document.heading("Tuning")
    document.text(
        f"Each search is {counted(tuning.trials, 'TPE trial')} with seed {tuning.seed}, on frames "
        f"{tuning.first_frame} to {tuning.last_frame} of {tuning.sequence}, with the "
        f"{tuning.backbone.label} detections. BoT-SORT takes ByteTrack's settings, and tunes only "
        "its fusion."
    )
    document.table(*searches(study))


def _ladder_chart(study: LadderStudy) -> Chart:
    return Bars(
        title="Mean HOTA of each rung",
        categories=[RUNGS[name].label for name in study.settings],
        series=[
            Series(label, [study.mean(name, tuned=tuned) for name in study.settings])
            for label, tuned in (("Tuned", True), ("Defaults", False))
        ],
        value_format="{:.3f}",
        wide=True,
    )


def _sequence_chart(study: LadderStudy) -> Chart:
    names = [video.name for video in study.videos if not video.is_excerpt]
    by_rung = [study.values(rung) for rung in study.settings]
    values = [
        [fmean(value for (on, _), value in cells.items() if on == name) for cells in by_rung]
        for name in names
    ]
    return HeatMap(
        title="HOTA of each rung on each sequence",
        rows=names,
        columns=list(map(_number, study.settings)),
        x_label="Rung",
        values=values,
        value_range=(max(map(max, values)) + 0.05, min(map(min, values)) - 0.05),
        value_format="{:.3f}",
        wide=True,
    )


def _size_chart(study: LadderStudy, figure: str) -> Chart | None:
    sizes = sorted({each.size for each in study.backbones if each.size})
    if len(sizes) < 2:
        return None
    best = best_rung(study)
    values = {
        each.backbone: each.ap if figure == "AP" else study.mean(best, backbones=[each.backbone])
        for each in study.precisions
    }
    return Curves(
        title=f"{figure} by input size",
        x_label="Input size, px",
        x=sizes,
        series=[
            Series(name, [values.get(Backbone(name=name, size=size)) for size in sizes])
            for name in dict.fromkeys(each.name for each in study.backbones if each.size)
        ],
    )

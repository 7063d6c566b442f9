"""The report of the ladder."""

from pathlib import Path
from statistics import fmean

from trackproof.benchmarks.mot17.ladder import RUNGS, STEPS
from trackproof.benchmarks.mot17.results import Backbone, Group, LadderStudy
from trackproof.reports import mot17_tables as tables
from trackproof.reports.charts import Bars, Chart, Curves, HeatMap, Series
from trackproof.reports.digest import Digest
from trackproof.reports.page import Finding, Page
from trackproof.reports.study import write_study
from trackproof.reports.text import counted, listed
from trackproof.workflows.vision.camera import MOVING_FROM

_TITLE = "The tracker ladder"
_FEW_FRAMES = 50
_CMC = next(step for step in STEPS if step.rung == "botsort-cmc")


def ladder_text(study: LadderStudy) -> str:
    """The findings and the main tables, for a terminal."""
    digest = Digest(_TITLE, _scope(study))
    digest.findings(_findings(study))
    _add_ladder(digest, study)
    _add_gains(digest, study)
    _add_backbones(digest, study)
    return digest.terminal()


def write_ladder_report(study: LadderStudy, folder: Path | str) -> Path:
    """Write the results, the report, the tables and the figures. Returns the page's path."""
    figures = {
        "ladder": _ladder_chart(study),
        "sequences": _sequence_chart(study),
        "ap-by-size": _size_chart(study, "AP"),
        "hota-by-size": _size_chart(study, "HOTA"),
    }
    page, digest = Page(_TITLE, _scope(study)), Digest(_TITLE, _scope(study))
    for document in (page, digest):
        document.findings(_findings(study))
        if study.command:
            document.command(study.command)
        for add, names in (
            (_add_ladder, ["ladder"]),
            (_add_gains, []),
            (_add_backbones, ["ap-by-size", "hota-by-size"]),
            (_add_sequences, ["sequences"]),
            (_add_tuning, []),
        ):
            add(document, study)
            if document is page and (charts := [c for name in names if (c := figures[name])]):
                page.charts(*charts)
    return write_study(Path(folder), study, page, digest, study.rows(), figures)


def _scope(study: LadderStudy) -> str:
    videos = [video for video in study.videos if not video.is_excerpt]
    parts = [
        counted(len(videos), "sequence"),
        counted(sum(video.frames for video in videos), "frame"),
        f"detections: {listed([each.label for each in study.main_backbones])}",
    ]
    return "; ".join(parts + [f"{name}: {origin}" for name, origin in study.inputs.items()])


def _findings(study: LadderStudy) -> list[Finding]:
    best, tuning = tables.best_rung(study), study.tuning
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


def _add_ladder(document: Page | Digest, study: LadderStudy) -> None:
    document.heading("Rungs")
    cells = counted(len(study.values("bytetrack")), "cell")
    for protocol in study.protocols:
        document.text(
            f"Means over {cells} (a sequence with a backbone), under the {protocol} protocol. Any "
            "columns after the switches are HOTA on those sequences alone."
        )
        document.table(*tables.ladder(study, protocol))
    document.text(f"HOTA from counts pooled over sequences, under the {protocol} protocol:")
    document.table(*tables.pooled(study))


def _add_gains(document: Page | Digest, study: LadderStudy) -> None:
    document.heading("Gains")
    document.text(
        "Differences in HOTA within each cell, under the plain protocol, with Student's interval "
        "over sequences and the cells won. Untuned is the gain at the trackers' defaults. "
        "The control has BoT-SORT's box filter, and neither warps nor appearance."
    )
    document.table(*tables.gains(study))


def _add_backbones(document: Page | Digest, study: LadderStudy) -> None:
    document.heading("Backbones")
    document.text(
        "AP ignores people who are under 25% visible. HOTA is the mean of "
        f"'{RUNGS[tables.best_rung(study)].label}'."
    )
    document.table(*tables.backbones(study))


def _add_sequences(document: Page | Digest, study: LadderStudy) -> None:
    document.heading("Sequences")
    document.text(f"A camera is moving from {MOVING_FROM:g} px a frame.")
    document.table(*tables.sequences(study))


def _add_tuning(document: Page | Digest, study: LadderStudy) -> None:
    tuning = study.tuning
    document.heading("Tuning")
    document.text(
        f"Each search is {counted(tuning.trials, 'TPE trial')} with seed {tuning.seed}, on frames "
        f"{tuning.first_frame} to {tuning.last_frame} of {tuning.sequence}, with the "
        f"{tuning.backbone.label} detections. BoT-SORT takes ByteTrack's settings, and tunes only "
        "its fusion."
    )
    document.table(*tables.searches(study))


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
    best = tables.best_rung(study)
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

"""A check's result and its cases, for a terminal and for a page."""

from collections import Counter
from itertools import groupby
from pathlib import Path
from textwrap import fill, indent

import numpy as np

from trackproof.core.geometry import positions, sizes
from trackproof.core.protocol import NO_ROW
from trackproof.core.run import Run
from trackproof.core.sequence import Sequence
from trackproof.core.system import command_line
from trackproof.harness.check.cases import Case, named
from trackproof.harness.check.results import CheckResult, Outcome
from trackproof.harness.invariants.reading import is_flat
from trackproof.harness.invariants.wording import number, object_name, shape, vector
from trackproof.harness.strategies.world import HORIZON
from trackproof.reporting.page import Cell, Finding, Page, Tone
from trackproof.reporting.scenes import Scene
from trackproof.reporting.tables import printable, text_table
from trackproof.reporting.text import counted, listed, printable_lines

KEY = "Under each object is its score. 1:A is track 1 on A, and a track in ( ) is not reported."
_MOST_OBJECTS, _MOST_TRACKS, _MOST_ROWS = 5, 4, 12


def cast_lines(scene: Sequence) -> list[str]:
    """A line for each object, and one for the clock where it is out of the ordinary."""
    identities = np.unique(scene.ids).tolist()
    lines = [f"{object_name(i)}: {_object(scene, i)}" for i in identities[:_MOST_OBJECTS]]
    if len(identities) > _MOST_OBJECTS:
        lines.append(f"and {counted(len(identities) - _MOST_OBJECTS, 'more object')}")
    if (stamps := scene.time_stamps) is not None and len(stamps) > 1:
        waits = np.diff(stamps)
        if waits[0] > 0 and np.allclose(waits, waits[0], rtol=1e-3):
            start = f", from {number(stamps[0])} s" if stamps[0] else ""
            lines.append(f"Time stamps: {number(round(1 / waits[0], 1))} a second{start}")
        else:
            more = " ..." if len(stamps) > _MOST_ROWS else ""
            lines.append(f"Time stamps: {vector(stamps[:_MOST_ROWS])}{more}")
    return lines


def timeline(case: Case) -> list[dict[str, str]]:
    """A row for each stretch of frames in which nothing changes; the failure's is marked."""
    runs = {label: run for label, run in case.runs.items() if _in_step(run, case)}
    scene = next(iter(runs.values())).detections if runs else case.scene
    identities = np.unique(scene.ids).tolist()[:_MOST_OBJECTS]
    frames = range(scene.first_frame, scene.first_frame + scene.length)

    def cells(frame: int) -> dict[str, str]:
        row = {object_name(i): _detection(scene, i, frame) for i in identities}
        for label, run in runs.items():
            row["tracks" if label == "as it is" else label] = _tracks(run, frame)
        return row | {"": "<-- here" if frame == case.frame else ""}

    rows = []
    for row, group in groupby(frames, cells):
        first, *rest = group
        rows.append({"frame": f"{first}-{rest[-1]}" if rest else str(first)} | row)
    marked = next((k for k, row in enumerate(rows) if row[""]), len(rows) - 1)
    if len(rows) <= _MOST_ROWS:
        return rows
    stop = max(min(marked + 2, len(rows)), _MOST_ROWS)
    start, dots = stop - _MOST_ROWS + 3, [dict.fromkeys(rows[0], "") | {"frame": "..."}]
    return rows[:3] + dots * (start > 3) + rows[start:stop] + dots * (stop < len(rows))


def _in_step(run: Run, case: Case) -> bool:
    """A run of another length has frames that mean something else, and a picture of its own."""
    return run.detections.length == next(iter(case.runs.values())).detections.length


def _object(scene: Sequence, identity: int) -> str:
    own = scene.select(scene.ids == identity)
    text = shape(own.boxes[0])
    if own.classes is not None:
        text += f", class {' then '.join(str(each) for each, _ in groupby(own.classes.tolist()))}"
    if len(own) == 1:
        return text
    steps = np.diff(positions(own.boxes), axis=0) / np.diff(own.frames)[:, None]
    flat = is_flat(own.boxes)
    if (own.boxes == own.boxes[0]).all():
        return f"{text}, still"
    if flat.any() and not flat[0]:
        return f"{text}, and {shape(own.boxes[flat][0])} in frame {own.frames[flat][0]}"
    even = np.allclose(steps, steps[0], atol=1e-3) and np.allclose(*sizes(own.boxes[[0, -1]]))
    if even and steps.any():
        return f"{text}, moving {vector(steps[0])} a frame"
    return f"{text}, and by frame {own.frames[-1]} {shape(own.boxes[-1])}"


def _rows(sequence: Sequence, frame: int) -> range:
    return range(*np.searchsorted(sequence.frames, [frame, frame + 1]))


def _detection(scene: Sequence, identity: int, frame: int) -> str:
    for row in _rows(scene, frame):
        if scene.ids[row] == identity:
            return "seen" if scene.scores is None else _score(scene.scores[row])
    return "-"


def _score(score: float) -> str:
    return f"{score:.2f}" if round(score, 2) == score else f"{score:.4f}"


def _tracks(run: Run, frame: int) -> str:
    words = []
    for row in (rows := _rows(run.tracks, frame))[:_MOST_TRACKS]:
        taken = run.rows[row]
        on = "" if taken == NO_ROW else f":{object_name(run.detections.ids[taken])}"
        word = f"{run.tracks.ids[row]}{on}"
        words.append(word if run.reported[row] else f"({word})")
    return " ".join(words) + " ..." * (len(rows) > _MOST_TRACKS) or "-"


_WIDTH = 96


def check_text(result: CheckResult) -> str:
    """Every invariant's status, then each failure in full, then the verdict."""
    rows = [
        {"invariant": each.name, "status": _status(each), "": each.reason or _scenes(each)}
        for each in result.outcomes
    ]
    parts = [_wrapped(f"{printable(result.tracker)} {probed_text(result)}"), text_table(rows)]
    parts += [KEY] * bool(result.failures)
    parts += [failure_text(each, result.arguments) for each in result.failures]
    return "\n\n".join([*parts, verdict_text(result)])


def failure_text(outcome: Outcome, arguments: list[str]) -> str:
    assert outcome.case
    body = [case_text(outcome.case), _wrapped(f"Why it matters: {outcome.why}")]
    if outcome.path:
        body.append(printable(replay_command(outcome.path, arguments)))
    others = "".join(f"\n\n{failure_text(other, arguments)}" for other in outcome.others)
    heading = f"{outcome.severity.upper()} {printable(outcome.name)}"
    return f"{heading}\n" + indent("\n\n".join(body), "  ") + others


def case_text(case: Case) -> str:
    """What happened, the scene as a table, what was expected, and the likely cause."""
    scene = "\n".join([*cast_lines(case.scene), "", text_table(timeline(case))])
    parts = [_wrapped(case.message), indent(scene, "  "), indent(case.detail, "  ")]
    parts.append("\n".join(_wrapped(line) for line in _explanations(case)))
    return printable_lines("\n\n".join(part.rstrip() for part in parts if part.strip()))


def verdict_text(result: CheckResult) -> str:
    counts = Counter(map(_status, result.outcomes))
    parts = [counted(counts["ERROR"], "error"), counted(counts["warning"], "warning")]
    parts += [
        f"{counts[each]} {each}" for each in ("expected", "passed", "skipped") if counts[each]
    ]
    return f"{', '.join(parts)} ({result.steps:,} steps, seed {result.seed})."


def probed_text(result: CheckResult) -> str:
    """What probing found, as the rest of a sentence about the tracker."""
    probed = result.probed
    facts = [f"follows {probed['geometry']} shapes"]
    if probed["confirm"]:
        facts.append(f"reports an object in its frame {probed['confirm']}")
    if (gap := probed["longest_gap"]) is not None:
        spans = {0: "no gap", HORIZON: "any gap"}
        facts.append(f"keeps its ID through {spans.get(gap, 'a gap of ' + counted(gap, 'frame'))}")
    if probed["thresholds"]:
        facts.append(f"has score thresholds near {', '.join(_roundest(probed['thresholds']))}")
    return f"{listed(facts)}."


def _roundest(scores: list[float]) -> list[str]:
    """One for each run of neighbouring scores: probing gives those on both sides of a change."""
    steps = np.diff(scores)
    runs = np.split(scores, np.flatnonzero(steps > 1.5 * steps.min(initial=np.inf)) + 1)
    return [min(map(number, run), key=lambda text: (len(text), text[-1] != "5")) for run in runs]


def replay_command(path: str, arguments: list[str]) -> str:
    return command_line(["trackproof", "replay", path, *arguments])


def write_check_page(result: CheckResult, path: Path) -> None:
    page = Page(f"Check of {result.tracker}", verdict_text(result))
    findings = [
        Finding(each.case.message, _tone(each), each.name, each.name)
        for each in result.failures
        if each.case
    ]
    page.findings(findings or [Finding("No invariant fails.", "good")])
    page.text(f"{result.tracker} {probed_text(result)}", muted=True)
    add_outcomes(page, result)
    page.write(path)


def write_case_page(case: Case, path: Path) -> None:
    page = Page(case.invariant, case.tracker)
    add_case(page, case)
    page.write(path)


def add_outcomes(page: Page, result: CheckResult, anchor_prefix: str = "") -> None:
    """A card for each failure, and a table of all invariants."""
    shown = [*result.failures, *(each for each in result.outcomes if each.status == "expected")]
    for each in shown:
        title = f"{each.name} ({_status(each).lower()})"
        with page.card(title, _tone(each), f"{anchor_prefix}{each.name}"):
            for found in (each, *each.others):
                assert found.case
                add_case(page, found.case)
                if found.path:
                    page.command(replay_command(found.path, result.arguments))
            page.text(f"Why it matters: {each.why}", muted=True)
    rows = [
        [
            Cell(each.name, link=f"{anchor_prefix}{each.name}" if each.case else ""),
            Cell(_status(each).lower(), _tone(each), each.reason or _scenes(each)),
            each.why,
        ]
        for each in result.outcomes
    ]
    with page.details(f"All {counted(len(rows), 'invariant')}", expanded=not shown):
        page.table(["Invariant", "Status", "Why it matters"], rows)


def add_case(page: Page, case: Case) -> None:
    """What happened, a picture of each run, the table, and a player."""
    page.text(case.message)
    scenes = _scenes_of(case)
    for label, scene in scenes.items():
        page.picture(scene, label.capitalize() if len(scenes) > 1 else "")
    for line in _explanations(case):
        page.text(line)
    if case.detail:
        page.code(case.detail)
    with page.details("The scene, frame by frame"):
        page.code("\n".join([*cast_lines(case.scene), "", text_table(timeline(case))]))
        page.text(KEY, muted=True)
        page.player(next(iter(scenes.values())))


def _scenes_of(case: Case) -> dict[str, Scene]:
    if not case.runs:
        return {"": Scene(detections=named(case.scene), frame=case.frame)}
    return {
        label: Scene(
            detections=named(run.detections),
            tracks=run.tracks,
            rows=run.rows,
            reported=run.reported,
            frame=case.frame if run.detections.length == case.scene.length else None,
        )
        for label, run in case.runs.items()
    }


def _explanations(case: Case) -> list[str]:
    lines = {"Expected": case.expected, "Likely cause": case.cause}
    return [f"{label}: {text}" for label, text in lines.items() if text]


def _status(outcome: Outcome) -> str:
    if outcome.status != "failed":
        return outcome.status
    return "ERROR" if outcome.is_error else "warning"


def _scenes(outcome: Outcome) -> str:
    return counted(outcome.scenes, "scene") if outcome.status == "passed" else ""


def _tone(outcome: Outcome) -> Tone:
    tones: dict[str, Tone] = {"ERROR": "bad", "warning": "warning", "passed": "good"}
    return tones.get(_status(outcome), "plain")


def _wrapped(text: str) -> str:
    return fill(printable_lines(text), _WIDTH, break_long_words=False, break_on_hyphens=False)

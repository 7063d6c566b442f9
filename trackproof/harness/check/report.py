"""A check's result and its cases, for a terminal and for a page."""

from collections import Counter
from collections.abc import Iterable
from itertools import groupby

import numpy as np

from trackproof.core.geometry import positions, sizes
from trackproof.core.protocol import NO_ROW
from trackproof.core.run import Run
from trackproof.core.sequence import Sequence
from trackproof.core.system import command_line
from trackproof.core.wording import counted, listed
from trackproof.harness.check.cases import Case, named
from trackproof.harness.check.results import CheckResult, Outcome, Trigger
from trackproof.harness.invariants.reading import is_flat
from trackproof.harness.invariants.wording import number, object_name, shape, vector
from trackproof.harness.requirements.report import add_counterexample, add_survey, summary_text
from trackproof.harness.requirements.results import Survey
from trackproof.harness.strategies.world import HORIZON
from trackproof.reporting.document import TEXT, Document, Finding
from trackproof.reporting.pictures import Picture
from trackproof.reporting.tables import Cell, Tone, text_table

KEY = "Under each object is its score. 1:A is track 1 on A, and a track in ( ) is not reported."
_NOTHING_RAN = "Nothing could be checked."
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


def check_report(result: CheckResult) -> Document:
    """Every invariant's status, each failure in full, and the verdict."""
    document = Document(f"Check of {result.tracker}")
    findings = [
        Finding(_message(each.case), _tone(each), each.name, each.name)
        for each in result.findings
        if each.case
    ]
    with document.only("html"):
        document.text(verdict_text(result), muted=True)
        document.findings(
            findings
            or [
                Finding("No invariant fails.", "good")
                if result.ran
                else Finding(_NOTHING_RAN, "bad")
            ]
        )
    document.text(f"{result.tracker} {probed_text(result)}", muted=True)
    if note := _settings_text(result):
        document.text(note, muted=True)
    with document.only(*TEXT):
        document.records(
            {"invariant": each.name, "status": _status(each), "": _remark(each)}
            for each in result.outcomes
        )
        if any(each.case and not each.case.instance for each in result.failures):
            document.text(KEY)
    add_outcomes(document, result)
    with document.only(*TEXT):
        document.text(verdict_text(result))
    return document


def failure_report(outcome: Outcome, arguments: list[str]) -> Document:
    """One failure alone. ``arguments`` name the tracker in the command that replays it."""
    assert outcome.case
    document = Document(f"Check of {outcome.case.tracker}")
    _add_failure(document, outcome, arguments)
    return document


def verdict_text(result: CheckResult) -> str:
    counts = Counter(_status(each) for each in result.outcomes if not each.same_as)
    parts = [counted(counts["ERROR"], "error"), counted(counts["warning"], "warning")]
    parts += [
        f"{counts[each]} {each}" for each in ("expected", "passed", "skipped") if counts[each]
    ]
    text = f"{', '.join(parts)} ({result.steps:,} steps, seed {result.seed})."
    return text if result.ran or result.failures else f"{text} {_NOTHING_RAN}"


def _settings_text(result: CheckResult) -> str:
    if not (count := result.probed.get("variants")):
        return ""
    text = f"It was also tried with {counted(count, 'change')} to its settings."
    if inert := result.probed["inert"]:
        text += f" In those few scenes, {listed(inert)} changed nothing."
    return text


def _remark(outcome: Outcome) -> str:
    if outcome.same_as:
        return f"an effect of {outcome.same_as}"
    return outcome.reason or _scenes(outcome)


def _message(case: Case) -> str:
    settings = " and ".join(f"{name}={str(value).lower()}" for name, value in case.settings.items())
    return f"With {settings}: {case.message}" if settings else case.message


def _trigger_text(trigger: Trigger) -> str:
    if not trigger.text:
        return "It takes nothing out of the ordinary."
    if trigger.times is None:
        return f"It takes {trigger.text}."
    met = counted(trigger.times, "time") if trigger.times else "nowhere"
    return (
        f"It takes {trigger.text}, which occurs {met} in your {counted(trigger.frames, 'frame')}."
    )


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


def add_outcomes(document: Document, result: CheckResult, anchor_prefix: str = "") -> None:
    """A card for each failure, and on a page a table of all invariants."""
    expected = [each for each in result.outcomes if each.status == "expected"]
    for each in result.findings:
        effects = [other.name for other in result.failures if other.same_as == each.name]
        _add_failure(document, each, result.arguments, anchor_prefix, effects)
    with document.only("html"):
        for each in expected:
            _add_failure(document, each, result.arguments, anchor_prefix)
    for each in result.outcomes:
        if each.survey and each.status == "passed":
            with document.card(f"PASSED {each.name}", "good", f"{anchor_prefix}{each.name}"):
                add_survey(document, each.survey, None)
    rows = [
        [
            Cell(
                each.name, link=f"{anchor_prefix}{each.same_as or each.name}" if each.case else ""
            ),
            Cell(_status(each).lower(), _tone(each), _remark(each)),
            each.why,
        ]
        for each in result.outcomes
    ]
    summary = f"All {counted(len(rows), 'invariant')}"
    with document.details(summary, expanded=not (result.failures or expected)):
        document.table(["Invariant", "Status", "Why it matters"], rows)


def _add_failure(
    document: Document,
    outcome: Outcome,
    arguments: list[str],
    anchor_prefix: str = "",
    effects: Iterable[str] = (),
) -> None:
    title = f"{_status(outcome).upper()} {outcome.name}"
    with document.card(title, _tone(outcome), f"{anchor_prefix}{outcome.name}"):
        for found in (outcome, *outcome.others):
            assert found.case
            add_case(document, found.case, found.survey)
            if found.trigger and not found.case.instance:
                document.text(_trigger_text(found.trigger))
            if found.path:
                document.command(replay_command(found.path, arguments))
        if effects := list(effects):
            document.text(f"The same cause is likely to be what breaks {listed(effects)}.")
        if outcome.why:
            document.text(f"Why it matters: {outcome.why}", muted=True)


def add_case(document: Document, case: Case, survey: Survey | None = None) -> None:
    """What happened, the scene as pictures and as a table, and the likely cause."""
    document.text(_message(case))
    if case.instance:
        add_counterexample(document, case, survey)
    else:
        _add_scene(document, case)
    if case.detail:
        document.code(case.detail)
    for line in _explanations(case):
        document.text(line)
    if survey:
        add_survey(document, survey, case)


def _add_scene(document: Document, case: Case) -> None:
    pictures = _pictures_of(case)
    for label, picture in pictures.items():
        document.picture(picture, label.capitalize() if len(pictures) > 1 else "")
    with document.details("The scene, frame by frame", in_text=True):
        document.code("\n".join([*cast_lines(case.scene), "", text_table(timeline(case))]))
        with document.only("html"):
            document.text(KEY, muted=True)
        document.player(next(iter(pictures.values())))


def _pictures_of(case: Case) -> dict[str, Picture]:
    if not case.runs:
        return {"": Picture(detections=named(case.scene), frame=case.frame)}
    return {
        label: Picture(
            truth=None if case.truth is None else named(case.truth),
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
    if outcome.survey:
        return summary_text(outcome.survey)
    return counted(outcome.scenes, "scene") if outcome.status == "passed" else ""


def _tone(outcome: Outcome) -> Tone:
    tones: dict[str, Tone] = {"ERROR": "bad", "warning": "warning", "passed": "good"}
    return tones.get(_status(outcome), "plain")

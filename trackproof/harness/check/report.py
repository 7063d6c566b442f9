"""A check's result and its cases, for a terminal and for a page."""

from collections import Counter
from collections.abc import Iterable
from contextlib import AbstractContextManager
from itertools import groupby

import numpy as np

from trackproof.core.geometry import positions, sizes
from trackproof.core.protocol import NO_ROW
from trackproof.core.run import Run
from trackproof.core.sequence import Sequence
from trackproof.core.system import command_line
from trackproof.core.wording import capitalised, counted, listed
from trackproof.harness.check.cases import Case, named
from trackproof.harness.check.results import CheckResult, Outcome, Trigger
from trackproof.harness.invariants.reading import is_flat
from trackproof.harness.invariants.wording import number, object_name, shape, vector
from trackproof.harness.requirements.report import (
    add_counterexample,
    add_survey,
    summary_text,
    worst_case_text,
)
from trackproof.harness.requirements.results import Survey
from trackproof.harness.strategies.world import HORIZON
from trackproof.reporting.commands import in_own_folder
from trackproof.reporting.document import TEXT, Document, Finding
from trackproof.reporting.pictures import Picture
from trackproof.reporting.tables import Cell, Tone, text_table

KEY = (
    "In the tables, A, B and so on are objects. Under each is its score, or - if it is not "
    "detected. 1:A is track 1 on A, and a track in ( ) is alive but not reported."
)
_SHRUNK = "Each failure is shrunk to a small scene that shows it. A, B and so on are its objects."
_SHAPES = {"box": "boxes", "cuboid": "cuboids", "point": "points"}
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
    """The verdict, every invariant's status, and each failure in full."""
    document = Document(_verdict(result))
    with document.only("html"):
        document.text(_tally(result), muted=True)
        document.findings(_findings(result))
    document.text(f"{_probed_text(result)} {_settings_text(result)}".strip(), muted=True)
    with document.only(*TEXT):
        _add_statuses(document, result)
    if any(each.case and not each.case.instance for each in result.failures):
        with document.only(*TEXT):
            document.text(KEY)
        with document.only("html"):
            document.text(_SHRUNK, muted=True)
    add_outcomes(document, result, commands=True)
    with document.only(*TEXT):
        document.text(_tally(result))
    return document


def _verdict(result: CheckResult) -> str:
    errors = [each for each in result.findings if each.is_error]
    unmet = sum(map(_is_requirement, errors))
    faults = [f"has {counted(len(errors) - unmet, 'bug')}"] * (len(errors) > unmet)
    faults += [f"fails {counted(unmet, 'requirement')}"] * bool(unmet)
    if faults:
        return f"{result.tracker} {listed(faults)}"
    if not result.ran:
        return f"{result.tracker} could not be checked"
    if all(each.survey and each.status == "passed" for each in result.outcomes):
        return f"{result.tracker} meets {counted(len(result.outcomes), 'requirement')}"
    return f"No {'new ' * bool(_expected(result))}bug was found in {result.tracker}"


def _is_requirement(outcome: Outcome) -> bool:
    return bool(outcome.case and outcome.case.instance)


def _expected(result: CheckResult) -> list[Outcome]:
    return [each for each in result.outcomes if each.status == "expected"]


def _findings(result: CheckResult) -> list[Finding]:
    found = []
    for each in result.findings:
        assert each.case
        notes = [worst_case_text(each.survey, each.case)] if each.survey else []
        notes += ["This may be by design."] * (not each.is_error)
        detail = " ".join([*notes, f"({each.name})"])
        found.append(Finding(_message(each.case), _tone(each), detail, each.name))
    if not result.ran:
        return found or [Finding(_NOTHING_RAN, "bad")]
    if not (kept := sum(each.status == "passed" for each in result.outcomes)):
        return found
    tests = counted(kept, "other test" if found or _expected(result) else "test")
    return [*found, Finding(f"It passes {tests}.", "good")]


def _add_statuses(document: Document, result: CheckResult) -> None:
    """What simply passed shares one paragraph, so that the rest stands out."""
    passed = [x.name for x in result.outcomes if x.status == "passed" and not x.survey]
    if passed:
        document.text(f"Passed: {', '.join(passed)}.")
    rest = [each for each in result.outcomes if each.name not in passed]
    document.records(
        {"invariant": each.name, "status": _status(each), "": _remark(each)}
        for each in sorted(rest, key=lambda each: (each.status != "skipped", each.is_error))
    )


def failure_report(outcome: Outcome, arguments: list[str]) -> Document:
    """One failure alone. ``arguments`` name the tracker in the command that replays it."""
    assert outcome.case
    document = Document(f"{outcome.case.tracker} fails {outcome.name}")
    with _card(document, outcome):
        _add_failure(document, outcome, arguments)
        if outcome.survey:
            add_survey(document, outcome.survey, outcome.case)
    return document


def _tally(result: CheckResult) -> str:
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
        return "It happens on ordinary input."
    text = f"To happen, it needs {trigger.text}"
    if trigger.times is None:
        return f"{text}."
    met = counted(trigger.times, "time") if trigger.times else "nowhere"
    return f"{text}, which occurs {met} in your {counted(trigger.frames, 'frame')}."


def _probed_text(result: CheckResult) -> str:
    probed = result.probed
    facts = [f"tracks {_SHAPES[probed['geometry']]}"]
    if confirm := probed["confirm"]:
        when = "at once" if confirm == 1 else f"once it has seen it {confirm} times"
        facts.append(f"reports an object {when}")
    if (gap := probed["longest_gap"]) == 0:
        facts.append("loses its ID at the first miss")
    elif gap is not None:
        span = "any gap" if gap == HORIZON else f"a gap of {counted(gap, 'frame')}"
        facts.append(f"keeps its ID through {span}")
    if probed["thresholds"]:
        facts.append(f"has score thresholds near {', '.join(_roundest(probed['thresholds']))}")
    return f"It {listed(facts)}."


def _roundest(scores: list[float]) -> list[str]:
    """One for each run of neighbouring scores: probing gives those on both sides of a change."""
    steps = np.diff(scores)
    runs = np.split(scores, np.flatnonzero(steps > 1.5 * steps.min(initial=np.inf)) + 1)
    return [min(map(number, run), key=lambda text: (len(text), text[-1] != "5")) for run in runs]


def add_outcomes(
    document: Document, result: CheckResult, anchor_prefix: str = "", commands: bool = False
) -> None:
    """A card for each failure and requirement, and on a page a table of all invariants.

    With ``commands``, each search of a scenario is followed by the one that repeats it.
    """

    def add(outcome: Outcome) -> None:
        with _card(document, outcome, anchor_prefix):
            if outcome.case:
                effects = [each.name for each in result.failures if each.same_as == outcome.name]
                _add_failure(document, outcome, result.arguments, effects)
            if outcome.survey:
                add_survey(document, outcome.survey, outcome.case)
                words = ["trackproof", "check", *result.arguments, "--only", outcome.name]
                words += ["--effort", result.effort, "--seed", str(result.seed)]
                document.command(in_own_folder(words, outcome.name) * commands, typed=True)

    for each in result.findings:
        add(each)
    with document.only("html"):
        for each in _expected(result):
            add(each)
    for each in result.outcomes:
        if each.survey and each.status == "passed":
            add(each)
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
    with document.details(f"All {counted(len(rows), 'test')}, and how each went"):
        document.table(["Invariant", "Status", "Why it matters"], rows)


def _card(document: Document, outcome: Outcome, prefix: str = "") -> AbstractContextManager[None]:
    title = f"{_status(outcome).upper()} {outcome.name}"
    return document.card(title, _tone(outcome), f"{prefix}{outcome.name}")


def _add_failure(
    document: Document, outcome: Outcome, arguments: list[str], effects: Iterable[str] = ()
) -> None:
    for found in (outcome, *outcome.others):
        assert found.case
        add_case(document, found.case, found.survey)
        if found.trigger and not found.case.instance:
            document.text(_trigger_text(found.trigger))
        if found.path:
            document.command(command_line(["trackproof", "replay", found.path, *arguments]))
    if effects := list(effects):
        document.text(f"The same cause is likely to be what breaks {listed(effects)}.")
    if outcome.why:
        document.text(f"Why it matters: {outcome.why}", muted=True)


def add_case(document: Document, case: Case, survey: Survey | None = None) -> None:
    """What happened, the scene as pictures and as a table, and the likely cause."""
    document.text(_message(case))
    if case.instance:
        picture = next(iter(_pictures_of(case).values())) if case.runs else None
        add_counterexample(document, case, survey, picture)
    else:
        _add_scene(document, case)
    if case.detail:
        document.code(case.detail)
    for line in _explanations(case):
        document.text(line)


def _add_scene(document: Document, case: Case) -> None:
    pictures, cast = _pictures_of(case), cast_lines(case.scene)
    with document.only("html"):
        document.lines(cast)
    for label, picture in pictures.items():
        if len(pictures) > 1:
            with document.only("html"):
                document.heading(capitalised(label), level=4)
        document.picture(picture)
    with document.only(*TEXT):
        document.code("\n".join(cast))
    with document.details("The scene, frame by frame", in_text=True):
        document.code(text_table(timeline(case)))
        with document.only("html"):
            document.text(KEY, muted=True)
        document.player(next(iter(pictures.values())))


def _pictures_of(case: Case) -> dict[str, Picture]:
    if not case.runs:
        return {"": Picture(detections=named(case.scene), frame=case.frame)}
    return {
        label: Picture(
            truth=None if case.truth is None else named(case.truth, case.truth),
            detections=named(run.detections, case.truth),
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

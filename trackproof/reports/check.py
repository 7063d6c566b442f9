"""A check's result and its cases, for a terminal and for a page."""

import shlex
from collections import Counter
from pathlib import Path
from textwrap import fill, indent

import numpy as np

from trackproof.harness.check.cases import Case, named
from trackproof.harness.check.results import CheckResult, Outcome
from trackproof.harness.invariants.wording import number
from trackproof.harness.strategies.world import HORIZON
from trackproof.reports.cases import KEY, cast_lines, timeline
from trackproof.reports.page import Cell, Finding, Page, Tone
from trackproof.reports.scenes import Scene
from trackproof.reports.tables import printable, text_table
from trackproof.reports.text import counted, listed, printable_lines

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
    return shlex.join(["trackproof", "replay", path, *arguments])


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

"""The verdict of ``compare``: for the terminal, as Markdown and JUnit XML, and as a page."""

from pathlib import Path
from typing import Literal
from xml.etree.ElementTree import Element, SubElement

from trackproof.core.wording import capitalised, counted, listed
from trackproof.execution.examples import Origin
from trackproof.harness.check.report import add_case as add_shrunk_case
from trackproof.harness.check.results import Outcome
from trackproof.harness.compare.results import Change, Comparison, Parting
from trackproof.harness.compare.verdict import POINTS_UNDER_A_FAULT, POINTS_UNDER_A_FAULT_ALONE
from trackproof.harness.stress.report import clip_scene
from trackproof.harness.stress.scorecard import OPERATING_POINT
from trackproof.harness.stress.wording import first_failure
from trackproof.metrics.table import metric
from trackproof.reporting.charts import Bars, Series
from trackproof.reporting.document import TEXT, Document, Finding
from trackproof.reporting.files import write_reports
from trackproof.reporting.junit import add_case, to_xml
from trackproof.reporting.tables import Cell, Grid, Tone
from trackproof.reporting.text import shortened

_TITLES = {
    "better": "The candidate is better",
    "worse": "The candidate is worse",
    "trade-off": "The candidate is a trade-off",
    "same": "The candidate is about the same",
    "undecided": "Undecided: the evidence is too weak",
}
_TONES: dict[str, Tone] = {
    "regressed": "bad",
    "improved": "good",
    "unchanged": "plain",
    "unclear": "warning",
}
_MEANINGS = {
    "HOTA": "HOTA weighs finding objects and keeping their IDs alike.",
    "IDF1": "IDF1 is the share of boxes that have their object's one right ID.",
    "F1_strict": "F1_strict is the share of right decisions to link a detection to a track.",
    "switches": "Switches are changes of an object's ID, for each 1,000 true boxes.",
    "velocity_error": "Velocity error is a root mean square, in pixels or metres a second.",
    "class_accuracy": "Class accuracy is the share of matched boxes that have the right class.",
    "line_crossings": "Line crossings is 1 where the counts at a line are right.",
}
_OUTCOMES: dict[int, Literal["failure", "error"] | None] = {0: None, 1: "failure", 2: "error"}
_PLAINLY = "With no added fault"
_MOST_NAMED = 3
_MOST_ROWS = 10


def write_comparison_report(comparison: Comparison, folder: Path | str) -> Path:
    """Write report.html, summary.md and junit.xml, and return the first one's path."""
    return write_reports(Path(folder), comparison_report(comparison), _junit(comparison))


def comparison_report(comparison: Comparison) -> Document:
    old, new = comparison.sides
    title = _TITLES[comparison.verdict]
    if comparison.verdict == "undecided" and comparison.depends_on_detector:
        title = "Undecided: it depends on the detector"
    document = Document(title, f"Baseline: {old.name}. Candidate: {new.name}.")
    document.findings(_findings(comparison))
    document.command(comparison.command, typed=True)
    operating, faults = _operating(comparison), _under_faults(comparison)
    if operating:
        document.heading(_PLAINLY, anchor="changes")
        modern = _modern(comparison)
        usual = [each.but(label="the 2017 detector") for each in operating] if modern else operating
        document.table(*_table([*usual, *modern], comparison, "With" * bool(modern)))
        document.text(_method(comparison))
    with document.only("html"):
        _add_sequences(document, comparison)
    if faults:
        _add_faults(document, comparison, faults)
    _add_disagreements(document, comparison)
    with document.only("html"):
        _add_scenes(document, comparison)
    return document


def _operating(comparison: Comparison) -> list[Change]:
    return [each for each in comparison.changes if each.scope in ("operating", "overall")]


def _modern(comparison: Comparison) -> list[Change]:
    return [each for each in comparison.changes if each.scope == "detector"]


def _under_faults(comparison: Comparison) -> list[Change]:
    """The gravest first."""
    faults = [each for each in comparison.changes if each.scope in ("axis", "pair", "condition")]
    return sorted(faults, key=lambda each: (each.verdict != "regressed", each.points))


def _method(comparison: Comparison) -> str:
    text = f"{capitalised(comparison.source)}"
    if comparison.frames:
        text += f": {comparison.frames:,} frames, {counted(comparison.objects, 'object')}"
    over = {
        Origin.SIMULATED: "other scenes from this simulation, not over real footage",
        Origin.ANNOTATED: "other objects in footage like this",
        Origin.INFERRED: "other objects in footage like this, but not over errors in the truth",
    }[comparison.origin]
    return f"{text}. The intervals range over {over}."


def _findings(comparison: Comparison) -> list[Finding]:
    found = _breakages(comparison)
    if comparison.depends_on_detector:
        text = "It gains with one kind of detector, and loses with another."
        found.append(Finding(text, "warning", "Your own --detections would tell which.", "changes"))
    if comparison.doubt and comparison.verdict != "same":
        found.append(Finding("The scores cannot decide.", "warning", comparison.doubt))
    operating, faults = _operating(comparison), _under_faults(comparison)
    if operating:
        found.append(_at_operating_point(comparison, operating))
    found += _with_modern_detector(comparison)
    losses = [each for each in faults if each.verdict == "regressed"]
    if losses:
        found.append(_lost_under_faults(comparison, losses))
    elif unclear := [each for each in faults if each.verdict == "unclear"]:
        text = f"A large loss with {unclear[0].label} cannot be ruled out."
        detail = f"{capitalised(_moves(unclear[0]))}, on too few scenes to be sure."
        found.append(Finding(text, "warning", detail, "faults"))
    elif faults and faults[0].is_sure and faults[0].points <= -POINTS_UNDER_A_FAULT_ALONE:
        text = f"With {faults[0].label}, {_moves(faults[0])}."
        detail = "That is its largest loss under a fault, and too small to count."
        found.append(Finding(text, "warning", detail, "faults"))
    elif faults:
        count = counted(len({each.label for each in faults}), "fault")
        found.append(Finding(f"No clear loss under {count}.", "good", link="faults"))
    found += [
        Finding(f"{_where(comparison)}:", "plain", _told(parting), "scenes")
        for parting in comparison.partings[:1]
    ]
    if comparison.not_tried:
        found.append(Finding(f"Not tried: {listed(comparison.not_tried)}."))
    if names := comparison.newly_warning:
        text = f"It newly fails {counted(len(names), 'advisory invariant')}: {listed(names)}."
        found.append(Finding(text, "warning", "That alone is no regression.", "scenes"))
    if names := comparison.newly_passing:
        found.append(Finding(f"It now passes {listed(names)}.", "good"))
    if any(side.seconds_a_frame for side in comparison.sides):
        old, new = (_milliseconds(side.seconds_a_frame) for side in comparison.sides)
        found.append(Finding(f"Time for a frame: baseline {old}, candidate {new}."))
    if comparison.origin is Origin.INFERRED:
        detail = "It was inferred from the detections, by the tracker hindsight."
        found.append(Finding("The truth is not annotated.", "warning", detail))
    return found


def _milliseconds(seconds: float | None) -> str:
    if seconds is None:
        return "not run here"
    return f"{1000 * seconds:,.0f} ms" if seconds >= 0.01 else f"{1000 * seconds:.2g} ms"


def _at_operating_point(comparison: Comparison, changes: list[Change]) -> Finding:
    place = _PLAINLY if changes[0].scope == "operating" else "Over the whole suite"
    if any(each.verdict != "unchanged" for each in _modern(comparison)):
        place = "With the 2017 detector"
    if not any(any(each.difference) for each in changes):
        return Finding(f"{place}, every score is unchanged.", "good", link="changes")
    by_verdict = {name: [x for x in changes if x.verdict == name] for name in _TONES}
    if moved := by_verdict["regressed"] + by_verdict["improved"]:
        text, detail = f"{place}, {listed([_moves(each) for each in moved])}.", ""
        if not any(each.is_sure for each in moved):
            detail = "That is what was measured here; with other objects it could go either way."
        tone = "plain" if comparison.doubt else _TONES[moved[0].verdict]
        if comparison.verdict != "undecided" or comparison.doubt or not by_verdict["unclear"]:
            return Finding(text, tone, detail, "changes")
    if (unclear := by_verdict["unclear"]) and comparison.status:
        names = listed([_name(each.metric) for each in unclear])
        remedy = "Give more footage."
        if comparison.origin is Origin.SIMULATED:
            remedy = "Try --effort thorough, or real --detections."
        detail = f"{capitalised(_moves(unclear[0]))}, but objects vary by more than that. {remedy}"
        return Finding(f"A real loss in {names} cannot be ruled out.", "warning", detail, "changes")
    return Finding(f"{place}, no score moves by enough to count.", "good", link="changes")


def _with_modern_detector(comparison: Comparison) -> list[Finding]:
    moved = [each for each in _modern(comparison) if each.verdict != "unchanged"]
    return [
        Finding(
            f"With a modern detector, {listed([_moves(each) for each in alike])}.",
            _TONES[verdict],
            "That is on too few scenes to be sure." * (verdict == "unclear"),
            "changes",
        )
        for verdict in _TONES
        if (alike := [each for each in moved if each.verdict == verdict])
    ]


def _name(key: str) -> str:
    """A score in words, unless it is an abbreviation or the user's own."""
    return key.replace("_", " ") if key.islower() and ":" not in key else key


def _moves(change: Change) -> str:
    verb = "rises" if change.candidate > change.baseline else "falls"
    old, new = (metric(change.metric).show(value) for value in (change.baseline, change.candidate))
    return f"{_name(change.metric)} {verb} from {old} to {new}"


def _lost_under_faults(comparison: Comparison, losses: list[Change]) -> Finding:
    places = list(dict.fromkeys(each.label for each in losses))
    others = len(places) - _MOST_NAMED
    named = places[:_MOST_NAMED] + [counted(others, "more fault")] * (others > 0)
    detail = f"With {losses[0].label}, {_moves(losses[0])}."
    passes = comparison.verdict == "trade-off" and comparison.trade_offs
    if passes:
        detail += " That passes, since it gains with no added fault; --no-trade-offs forbids it."
    text = f"It loses under {listed(named)}."
    return Finding(text, "warning" if passes else "bad", detail, "faults")


def _breakages(comparison: Comparison) -> list[Finding]:
    """The reasons for a regression other than the size of a score."""
    found = []
    for outcome in _outcomes(comparison, comparison.newly_failing):
        detail = "" if outcome.case is None else capitalised(outcome.case.message)
        text = f"It newly fails the invariant {outcome.name}."
        found.append(Finding(text, "bad", shortened(detail, 300), "scenes"))
    if cells := comparison.newly_failed_cells:
        key, cell = first_failure(cells)
        place = _PLAINLY.lower() if key == OPERATING_POINT else f"with {_label(comparison, key)}"
        found.append(
            Finding(f"It newly gives no result {place}.", "bad", shortened(cell.message, 300))
        )
    if names := comparison.missing_scores:
        detail = "The baseline's tracks give it. To do without, name other scores with --metric."
        found.append(Finding(f"It no longer has a {listed(names)}.", "bad", detail))
    for verdict in comparison.newly_broken_limits:
        found.append(
            Finding(f"It newly breaks the limit “{verdict.limit}”.", "bad", verdict.detail)
        )
    return found


def _label(comparison: Comparison, key: str) -> str:
    return comparison.labels.get(key, key)


def _outcomes(comparison: Comparison, names: list[str]) -> list[Outcome]:
    run = comparison.candidate
    checked = None if run is None else run.trackers[0].checked
    return [] if checked is None else [each for each in checked.outcomes if each.name in names]


def _where(comparison: Comparison) -> str:
    """Stored results have no tracks, so the baseline may go wrong in the same place."""
    has_both = all(each.baseline for each in comparison.partings)
    return "Where the two part ways" if has_both else "Where the candidate goes wrong"


def _told(parting: Parting) -> str:
    return f"{parting.caption} In frame {parting.candidate.frame}: {parting.candidate.caption}"


def _table(changes: list[Change], comparison: Comparison, places: str = "") -> Grid:
    interval = f"Change ({100 * (1 - comparison.alpha):g}% interval)"
    return Grid(
        [*[places] * bool(places), "Score", "Verdict", interval, "Baseline", "Candidate"],
        [
            [
                *[capitalised(change.label)] * bool(places),
                _name(change.metric),
                Cell(_verdict(change), _TONES[change.verdict]),
                _difference(change),
                metric(change.metric).show(change.baseline),
                metric(change.metric).show(change.candidate),
            ]
            for change in changes
        ],
    )


def _verdict(change: Change) -> str:
    """Words that the interval beside them bears out."""
    if change.verdict in ("regressed", "improved"):
        word = "worse" if change.verdict == "regressed" else "better"
        return word if change.is_sure else f"{word} here"
    if not any(change.difference):
        return "equal"
    if change.is_sure:
        return f"a {'gain' if change.points > 0 else 'loss'} that does not count"
    return "too unsure" if change.verdict == "unclear" else "no clear change"


def _difference(change: Change) -> Cell:
    mean, low, high = (metric(change.metric).show(value, "+") for value in change.difference)
    return Cell(mean, _TONES[change.verdict], f"({low} to {high})")


def _add_sequences(document: Document, comparison: Comparison) -> None:
    names = dict.fromkeys(each.metric for each in comparison.changes)
    if meanings := [_MEANINGS[name] for name in names if name in _MEANINGS]:
        document.text(" ".join(meanings), muted=True)
    old, new = (side.sequences for side in comparison.sides)
    if len(both := [name for name in old if name in new]) > 1:
        with document.details("HOTA on each sequence"):
            document.table(
                ["Sequence", "Change", "Baseline", "Candidate"],
                [
                    [
                        name,
                        metric("HOTA").show(b - a, "+"),
                        metric("HOTA").show(a),
                        metric("HOTA").show(b),
                    ]
                    for name in both
                    for a, b in [(old[name], new[name])]
                ],
            )


def _add_faults(document: Document, comparison: Comparison, faults: list[Change]) -> None:
    losses = [each for each in faults if each.verdict == "regressed"]
    with document.only("html", *(TEXT if losses else ())):
        document.heading("Under faults", anchor="faults")
        document.table(*_table(losses[:_MOST_ROWS], comparison, "Under"))
        if faults[0].condition:
            document.text(
                "Each fault is tried on a few short scenes. A loss counts if its interval leaves "
                f"out 0 and it is over {POINTS_UNDER_A_FAULT:g} points, or over "
                f"{POINTS_UNDER_A_FAULT_ALONE:g} where nothing moved without a fault. These "
                "intervals all hold at once, so each is wide."
            )
    shown = (losses or [each for each in faults if each.metric == "HOTA"] or faults)[0].metric
    changes = sorted((x for x in faults if x.metric == shown), key=lambda each: each.points)
    scale = 100 if metric(shown).fraction else 1
    means, lows, highs = ([scale * x.difference[k] for x in changes] for k in range(3))
    labels = [capitalised(each.label) for each in changes]
    names = [label.partition(" (")[0] for label in labels]
    if any(means):
        document.charts(
            Bars(
                title=f"The change in {_name(shown)} under each fault",
                x_label="Candidate minus baseline",
                categories=names if len(set(names)) == len(names) else labels,
                series=[Series("", means, lows, highs)],
                value_format="{:+.1f}",
                caption="The bar is what was measured, and the thin line its interval.",
                wide=True,
            )
        )
    with document.details(f"All {counted(len(faults), 'comparison')}"):
        document.table(*_table(faults, comparison, "Under"))


def _add_disagreements(document: Document, comparison: Comparison) -> None:
    if not (found := comparison.disagreements) or not found.gravest:
        return
    document.heading("Where their IDs disagree", anchor="disagreements")
    is_inferred = comparison.origin is Origin.INFERRED
    document.text(
        f"In {counted(sum(found.right.values()), 'place')}, one side keeps an ID and the other "
        f"changes it. By {'hindsight, which can err,' if is_inferred else 'the labels,'} the "
        f"baseline is right in {found.right['baseline']:,} and the candidate in "
        f"{found.right['candidate']:,}. The gravest:"
    )
    with document.only(*TEXT):
        document.lines(each.sentence for each in found.gravest[:_MOST_NAMED])
    for place, each in enumerate(found.played):
        with document.details(each.caption, expanded=place == 0):
            sides = {"Baseline": each.baseline, "Candidate": each.candidate}
            document.players({name: clip_scene(clip) for name, clip in sides.items() if clip})


def _add_scenes(document: Document, comparison: Comparison) -> None:
    failed = _outcomes(comparison, comparison.newly_failing + comparison.newly_warning)
    if failed or comparison.partings:
        document.heading(_where(comparison), anchor="scenes")
    for outcome in failed:
        with document.card(outcome.name, "bad" if outcome.severity == "error" else "warning"):
            document.text("The baseline passes this invariant. The candidate fails on this scene.")
            if outcome.case is not None:
                add_shrunk_case(document, outcome.case)
    for parting in comparison.partings:
        clip = parting.candidate
        title = capitalised(_label(comparison, clip.condition or clip.sequence))
        with document.card(_PLAINLY if clip.condition == OPERATING_POINT else title):
            document.text(_told(parting))
            sides = {"Baseline": parting.baseline, "Candidate": clip}
            document.players({name: clip_scene(each) for name, each in sides.items() if each})
            document.command(parting.command)


def _junit(comparison: Comparison) -> str:
    root = Element("testsuites")
    suite = SubElement(root, "testsuite", name="compare")
    told = "\n".join(f"{each.text} {each.detail}".strip() for each in _findings(comparison))
    add_case(suite, "verdict", "the candidate may be accepted", _OUTCOMES[comparison.status], told)
    for change in comparison.changes:
        worse = change.verdict == "regressed" and comparison.regressed
        message = f"{_moves(change)}: {_difference(change)}"
        add_case(suite, change.metric, change.label, "failure" if worse else None, message)
    broken = [f"{each.text} {each.detail}" for each in _breakages(comparison)]
    name = "no invariant, run or limit newly fails"
    add_case(suite, "checks", name, "failure" if broken else None, "\n".join(broken))
    for part in comparison.not_tried:
        add_case(suite, "checks", part, "skipped", "Not tried in this comparison.")
    return to_xml(root)

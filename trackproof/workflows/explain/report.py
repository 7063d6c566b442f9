"""An explanation in plain sentences, and a page on which each error plays."""

from pathlib import Path

from trackproof.core.errors import InputError
from trackproof.core.system import command_line
from trackproof.core.wording import capitalised, counted, listed
from trackproof.execution.examples import Origin
from trackproof.reporting.document import TEXT, Document, Finding
from trackproof.reporting.pictures import Picture
from trackproof.reporting.tables import Cell
from trackproof.trackers.loading import TrackerSpec
from trackproof.workflows.explain.causes import SwitchCause
from trackproof.workflows.explain.commands import Commands
from trackproof.workflows.explain.replays import pictures_of
from trackproof.workflows.explain.results import MIN_GAIN, Advice, Explanation, IdentityError, Loss
from trackproof.workflows.explain.stories import CAUSES

_MOST_LINES, _UNFOLDED, _MOST_LISTED = 5, 8, 2000
_TAKEOVER = "an ID passed to an object that had none yet"
_FEW_SWITCHES = 5
# A title, what is counted, and what mending means.
_LOSSES = {
    "misses": ("Misses", "boxes that no track has", "adding every missed box"),
    "false_detections": ("False detections", "boxes on nothing", "removing every false box"),
    "loose_boxes": ("Loose boxes", "boxes on an object", "placing every box exactly"),
    "association": ("Association", "", "keeping every ID right"),
}


def explanation_report(
    explanation: Explanation, commands: Commands, saved: Path | None = None, first: int = 1
) -> Document:
    """This decodes the footage, if there is any.

    Args:
        saved: A YAML file with the advised settings.
        first: The number of the first error to play.
    """
    names, errors = explanation.sequences, explanation.errors
    playable = [*errors, *explanation.taken_over]
    if first > max(len(playable), 1):
        raise InputError(f"there is no switch {first}; there are {len(errors):,}")
    pictures = pictures_of(playable, first)
    where = names[0] if len(names) == 1 else counted(len(names), "sequence")
    document = Document("Why IDs switch", f"{explanation.name} on {where}")
    with document.columns():
        document.findings(
            [
                _score(explanation),
                *([_causes(explanation)] if errors else []),
                _advice(explanation, saved),
                _losses(explanation),
            ]
        )
        if pictures:
            title = "The gravest switch." if errors and first == 1 else f"Number {first}."
            with document.only("html"), document.stack():
                document.player(pictures[first], f"{title} {_told(playable[first - 1], names)}")
    document.command(commands.page(first), typed=True)
    _add_advice(document, explanation, commands)
    _add_causes(document, explanation)
    _add_losses(document, explanation)
    if errors:
        with document.only(*TEXT):
            document.heading("The gravest switches")
            document.lines(f"{e.number}. {_told(e, names)}" for e in errors[:_MOST_LINES])
    if pictures:
        with document.only("html"):
            _add_players(document, explanation, pictures, commands)
    return document


def _add_players(
    document: Document, explanation: Explanation, pictures: dict[int, Picture], commands: Commands
) -> None:
    names, count = explanation.sequences, len(explanation.errors) + len(explanation.taken_over)
    truth = "what hindsight inferred" if explanation.origin is Origin.INFERRED else "the labels"
    document.heading("Watch each switch", anchor="switches")
    document.text(
        "Open one and press Play. Coloured boxes are the tracker's, each with its ID; dashed ones "
        f"are detections, and “truth” is {truth}. The bar below shows which ID held the object in "
        "each frame. Switches are numbered from the gravest."
    )
    if unplayed := [number for number in range(1, count + 1) if number not in pictures]:
        following = next((each for each in unplayed if each > min(pictures)), unplayed[0])
        document.text(
            f"This page has room to play {len(pictures):,} of {count:,}. This command plays them "
            f"from number {following} on, or from any other that you put in its place:"
        )
        document.command(commands.play(following))
    groups = [
        (cause.name, *CAUSES[SwitchCause(cause.name)], _of_cause(explanation, cause.name))
        for cause in explanation.causes
    ]
    if explanation.taken_over:
        groups.append(("takeovers", "Takeover", _TAKEOVER, explanation.taken_over))
    for anchor, title, meaning, own in groups:
        document.heading(f"{title}: {meaning}", 3, anchor)
        played = [each for each in own if each.number in pictures]
        for error in played[:_UNFOLDED]:
            _add_player(document, explanation, error, pictures[error.number], commands)
        if played[_UNFOLDED:]:
            with document.details(f"{len(played) - _UNFOLDED:,} more"):
                for error in played[_UNFOLDED:]:
                    _add_player(document, explanation, error, pictures[error.number], commands)
        if others := [each for each in own if each.number not in pictures]:
            listing = others[: _MOST_LISTED * len(own) // count + 1]
            with document.details(f"{len(others):,} that the command above plays"):
                document.lines(f"{each.number}. {_told(each, names)}" for each in listing)
                if len(listing) < len(others):
                    document.text("--json lists them all.", muted=True)


def _of_cause(explanation: Explanation, cause: str) -> list[IdentityError]:
    return [error for error in explanation.errors if error.cause == cause]


def _add_player(
    document: Document,
    explanation: Explanation,
    error: IdentityError,
    picture: Picture,
    commands: Commands,
) -> None:
    summary = f"{error.number}. {_title(error, explanation.sequences)}"
    with document.details(summary, anchor=f"switch-{error.number}"):
        document.text(error.story)
        document.player(picture)
        if explanation.tracker and error.kind == "switch":
            document.text("To save it as a test for your tracker:", muted=True)
            document.command(commands.shrink(error.number))


def _told(error: IdentityError, sequences: list[str]) -> str:
    return f"{_title(error, sequences)} {error.story}"


def _title(error: IdentityError, sequences: list[str]) -> str:
    place = f"{error.sequence}, frame" if len(sequences) > 1 else "Frame"
    change = f"becomes {error.track_id}" if error.kind == "switch" else "moves to another object"
    return f"{place} {error.frame}: ID {error.previous_track_id} {change}."


def _points(share: float) -> str:
    return f"{100 * share:.1f}"


def _score(explanation: Explanation) -> Finding:
    switches = counted(len(explanation.errors), "time")
    text = f"IDs switch {switches}." if explanation.errors else "No ID switches."
    score = f"{_points(explanation.hota)} points out of 100 (HOTA)"
    if explanation.origin is not Origin.INFERRED:
        return Finding(text, detail=f"Against the labels, the tracking scores {score}.")
    detail = (
        "There are no labels, so the reference is hindsight, an offline tracker that also sees "
        f"later frames. It makes mistakes too. Against it, the tracking scores {score}."
    )
    if explanation.doubt:
        return Finding(f"{text} This is undecided.", "warning", f"{explanation.doubt} {detail}")
    return Finding(text, detail=detail)


def _losses(explanation: Explanation) -> Finding:
    worst, second = explanation.losses[:2]
    if explanation.origin is Origin.INFERRED:
        # Real labels put misses or loose boxes first, where hindsight's tracks may not.
        cost = next(each.cost for each in explanation.losses if each.name == "association")
        return Finding(
            f"Wrong IDs cost about {_points(cost)} points.",
            detail="Objects that the detector misses or misplaces often cost more, but only labels "
            "can show all of that.",
            link="losses",
        )
    if worst.cost < MIN_GAIN:
        return Finding("Hardly any points are lost.", "good")
    title, _, mending = _LOSSES[worst.name]
    detail = (
        f"{capitalised(mending)} would gain {_points(worst.cost)} points, and "
        f"{_LOSSES[second.name][2]} {_points(second.cost)}."
    )
    if worst.name == "misses" and explanation.undetected is not None:
        share = explanation.undetected / worst.count
        detail += f" The detector never found {share:.0%} of the missed boxes."
    return Finding(f"Most points are lost to {title.lower()}.", "plain", detail, "losses")


def _causes(explanation: Explanation) -> Finding:
    worst, *others = explanation.causes
    title, meaning = CAUSES[SwitchCause(worst.name)]
    detail = (
        f"In {worst.count:,} of the switches, {meaning}. Mending those would gain "
        f"{_points(worst.cost)} points."
    )
    if named := [CAUSES[SwitchCause(each.name)][0].lower() for each in others[:2]]:
        detail += f" Next: {listed(named)}."
    return Finding(
        f"The costliest cause of switches: {title.lower()}.", "plain", detail, worst.name
    )


def _advice(explanation: Explanation, saved: Path | None) -> Finding:
    if explanation.advice:
        best = explanation.advice[0]
        settings = listed([f"{name} to {_typed(name, best)}" for name in best.settings])
        mended = sum(best.mended.values())
        detail = (
            f"In a rerun this gained {_points(best.gain)} points. It mended "
            f"{counted(mended, 'switch', 'switches')} and made {best.broken or 'none'}."
        )
        if mended < _FEW_SWITCHES and best.changes["AssA"] > best.changes["DetA"]:
            detail += " So few may be luck: try more footage too."
        if saved:
            detail += f" {saved} has it, for model.track(tracker=...) or BoxMOT."
        return Finding(f"Set {settings}.", "good", detail, "advice")
    if explanation.tracker is None:
        return Finding("For advice on settings,", detail="give the tracker in place of its output.")
    if not explanation.tried:
        return Finding("No other settings were tried.")
    return Finding(
        "Keep the settings.",
        detail=f"None of the {explanation.tried} changes that were tried gained "
        f"{_points(explanation.least_gain)} points in a rerun.",
    )


def _arguments(advice: Advice) -> list[str]:
    return TrackerSpec("sort", advice.settings).arguments()[1:]


def _typed(name: str, advice: Advice) -> str:
    return dict(word.split("=", 1) for word in _arguments(advice)[1::2])[name]


def _add_advice(document: Document, explanation: Explanation, commands: Commands) -> None:
    if not explanation.tried or explanation.tracker is None:
        return
    now = explanation.tracker.defaults()
    document.heading("What to change", anchor="advice")
    rows = []
    for each in explanation.advice:
        mended = list(each.mended.items())
        mostly = (
            f"{mended[0][1]:,} {CAUSES[SwitchCause(mended[0][0])][0].lower()}" if mended else ""
        )
        rows.append(
            [
                command_line(_arguments(each)),
                ", ".join(str(now.get(name, "unset")) for name in each.settings),
                _points(each.gain),
                Cell(f"{sum(each.mended.values()):,}", note=f"({mostly})" if mostly else ""),
                each.broken,
                *(f"{100 * each.changes[name]:+z.1f}" for name in ("DetRe", "DetPr")),
            ]
        )
    headers = ["Change", "Now", "Gain", "Switches mended", "New ones", "Recall", "Precision"]
    document.table(headers, rows)
    if explanation.advice:
        with document.only("html"):
            document.text(
                f"Of {counted(explanation.tried, 'change')} tried, a rerun on all of this data "
                "confirmed these. The last two columns are the changes, in points, in the share of "
                "objects' boxes that are tracked and of tracked boxes that are on an object. This "
                "shows the switches that the first leaves:",
                muted=True,
            )
            document.command(commands.with_settings(explanation.advice[0].settings))
    document.text("To search more widely, with several settings at once:", muted=True)
    for line in commands.tune():
        document.command(line)


def _add_causes(document: Document, explanation: Explanation) -> None:
    takeovers = explanation.takeovers
    if not (explanation.causes or explanation.taken_over):
        return
    document.heading("Why identities break")
    document.table(["Cause", "Switches", "Gain if mended"], map(_cause_row, explanation.causes))
    if explanation.taken_over:
        document.text(
            f"Besides, {counted(takeovers.count, 'time')} {_TAKEOVER}. Such a takeover is no "
            f"switch, but mending them would gain {_points(takeovers.cost)} points.",
            muted=True,
        )


def _cause_row(cause: Loss) -> list[object]:
    title = CAUSES[SwitchCause(cause.name)][0]
    return [Cell(title, link=cause.name), cause.count, _points(cause.cost)]


def _wrong_ids(explanation: Explanation) -> str:
    switches, takeovers = len(explanation.errors), explanation.takeovers.count
    others = f", {counted(takeovers, 'ID')} on a new object" * bool(takeovers)
    return counted(switches, "switch", "switches") + others


def _add_losses(document: Document, explanation: Explanation) -> None:
    document.heading("Where points are lost", anchor="losses")
    rows = [
        [
            _LOSSES[each.name][0],
            f"{each.count:,} {_LOSSES[each.name][1]}"
            if each.name != "association"
            else _wrong_ids(explanation),
            _points(each.cost),
            _points(explanation.hota + each.cost),
        ]
        for each in explanation.losses
    ]
    document.table(["Kind", "How many", "Gain if mended", "HOTA then"], rows)
    note = "Each is mended alone in the tracker's output, so the gains do not add up."
    if explanation.origin is Origin.INFERRED:
        note += (
            " Without labels, only what differs from hindsight's tracks is counted: not an object "
            "that was never detected, nor a box that is always off."
        )
    document.text(note, muted=True)

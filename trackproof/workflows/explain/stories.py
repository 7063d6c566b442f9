"""The causes in words, for someone who has never looked inside a tracker."""

from trackproof.core.sequence import CLUTTER
from trackproof.core.wording import counted, listed
from trackproof.workflows.explain.causes import Break, Habits, SwitchCause

_NOTABLE = 0.15
# A title, and what it means.
CAUSES = {
    SwitchCause.LONG_GAP: (
        "Long gap",
        "the object went unseen for longer than the tracker remembers",
    ),
    SwitchCause.PREDICTION: (
        "Missed prediction",
        "the object went unseen, and came back where or how the tracker did not expect it",
    ),
    SwitchCause.CROSSING: (
        "Crossing",
        "two objects came close, and an ID passed from one to the other",
    ),
    SwitchCause.SCORE_DIP: (
        "Score dip",
        "the object was still detected, but too weakly for the tracker",
    ),
    SwitchCause.DUPLICATE: (
        "Duplicate or clutter",
        "an extra detection let two tracks compete for the object",
    ),
    SwitchCause.CAMERA: ("Camera jolt", "the camera moved, and everything shifted at once"),
    SwitchCause.CLASS_CHANGE: ("Change of class", "the detector gave the object another class"),
    SwitchCause.JUMP: (
        "Jump",
        "the object's box moved or changed too much from one frame to the next",
    ),
}


def story_of(
    cause: SwitchCause, event: Break, habits: Habits, old: object, new: object, has_detections: bool
) -> str:
    hole = counted(event.hole, "frame")
    unseen = f"It had no {'confident detection' if has_detections else 'box'} for {hole}"
    if event.is_at_edge and event.hole > 1:
        unseen += " at the edge of the picture"
    miss = f"{event.miss:.1f} times its own size"
    match cause:
        case SwitchCause.LONG_GAP if habits.is_exact:
            return f"{unseen}, and the tracker forgets a track after {habits.bridged:,}."
        case SwitchCause.LONG_GAP:
            return f"{unseen}, and no track here outlasted more than {habits.bridged:,}."
        case SwitchCause.SCORE_DIP:
            return f"For {hole} its score was at most {event.score:.2g}, and track {old} let it go."
        case SwitchCause.CLASS_CHANGE if event.classes:
            return f"Its class changed from {' to '.join(event.classes)}, and tracks keep theirs."
        case SwitchCause.CAMERA:
            return f"The whole scene shifted by {event.camera:.1f} times the object's size."
        case SwitchCause.DUPLICATE:
            return f"Tracks {old} and {new} both had a detection here, and {new} kept the object."
        case SwitchCause.CROSSING:
            moves = [f"track {old} went off with another object"] * (event.stolen_by != CLUTTER)
            moves += [f"track {new} came over from another"] * (event.came_from != CLUTTER)
            return f"{unseen + ', and' if event.hole else 'Here'} {', and '.join(moves)}."
        case SwitchCause.PREDICTION:
            return f"{unseen}, and came back {miss} off a straight course. Track {old} missed it."
        case _:
            moved = [f"had moved by {event.leap:.1f} times its size"] * (event.leap >= _NOTABLE)
            grown = [f"was {event.growth:.1f} times as large"] * (abs(event.growth - 1) >= _NOTABLE)
            which = f", which {listed(moved + grown)}" if moved or grown else ""
            return f"It was seen all along, but track {old} did not take its next box{which}."

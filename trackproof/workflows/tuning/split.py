"""What a tracker is tuned on, and what is held out from that."""

from dataclasses import dataclass
from pathlib import Path

from trackproof.core.errors import InputError
from trackproof.core.geometry import Geometry
from trackproof.execution.examples import Example, Origin, annotated_examples, read_examples
from trackproof.formats.format import Role
from trackproof.formats.locating import Selection, base_name, located
from trackproof.formats.pairing import Pair
from trackproof.harness.stress.course import CourseInputs, LapInput, plan_course
from trackproof.harness.stress.inputs import CellInput, plan_inputs
from trackproof.harness.stress.plan import Plan, plan_suite
from trackproof.harness.stress.scorecard import OPERATING_POINT
from trackproof.harness.stress.suite import Suite

# One sequence in this many is held out; of a lone sequence, the last such share of its frames.
_HELD_OUT_ONE_IN = 3


@dataclass(frozen=True)
class Split:
    """Examples to tune on and others to judge by, with a phrase for each."""

    tuning: list[Example | CellInput]
    held_out: list[Example | CellInput]
    origin: Origin
    protocol: str
    tuning_phrase: str
    held_out_phrase: str
    class_name: str | None = None

    @classmethod
    def of_pairs(
        cls, tuning: list[Pair], held_out: list[Pair], protocol: str | None = None
    ) -> "Split":
        """From pairs of truth and detections, as ``read_detection_pairs`` gives them."""
        examples = annotated_examples(tuning + held_out, protocol)
        return split_of(examples[: len(tuning)], examples[len(tuning) :])


def require_own_detections(data: Path, class_name: str | None) -> None:
    """Refuse data whose annotations would be read a second time, as perfect detections."""

    def files(role: Role) -> set[Path]:
        with located(data, role, class_name) as entries:
            return {entry.content.path for entry in entries}

    remedy = (
        "give a detector's output with --detections, or see the annotations through a simulated "
        "one with --detector"
    )
    annotations = files(Role.TRUTH)
    try:
        detections = files(Role.DETECTIONS)
    except InputError as error:
        raise InputError(f"{error}; {remedy}") from error
    if annotations & detections:
        raise InputError(f"{data} holds annotations alone; {remedy}")


def recorded_split(
    data: Path | None,
    detections: Path,
    geometry: Geometry | None,
    *,
    class_name: str | None,
    protocol: str | None,
    offset: int | None,
    camera_motion: Path | None,
    sequences: Selection,
    hold_out: str | None,
) -> Split:
    """Real detections, split by sequence, or in time if there is only one.

    Without ``data``, their truth is ``hindsight``'s.
    """
    examples = read_examples(
        data,
        detections,
        class_name,
        geometry=geometry,
        protocol=protocol,
        camera_motion=camera_motion,
        sequences=sequences,
        offset=offset,
    )
    if doubt := examples[0].doubt:
        raise InputError(f"undecided, so nothing was tuned: {doubt}")
    if len(examples) == 1 and hold_out is None:
        (whole,) = examples
        start, stop = whole.truth.first_frame, whole.truth.first_frame + whole.truth.length
        cut = stop - whole.truth.length // _HELD_OUT_ONE_IN
        return split_of([whole.clip(start, cut)], [whole.clip(cut, stop)])
    held = _held_out([example.truth.name for example in examples], hold_out)
    return split_of(
        [example for example in examples if example.truth.name not in held],
        [example for example in examples if example.truth.name in held],
    )


def simulated_split(suite: Suite, geometry: Geometry, hold_out: str | None) -> Split:
    """Every cell of a stress suite. Other seeds are held out, and other annotated sequences."""
    plan = plan_suite(suite, geometry)
    other = plan_suite(suite.but(seed=suite.seed + 1), geometry)
    source = "simulated scenes" if plan.scenes else plan.source
    phrases = f"{source}, with {plan.operating_point}", "the same under other seeds"
    names = list(dict.fromkeys(excerpt.sequence for excerpt in plan.excerpts))
    holds_out = not _is_none(hold_out)
    if holds_out and (len(names) > 1 or hold_out is not None):
        held = _held_out(names, hold_out)
        plan = plan.but(excerpts=[each for each in plan.excerpts if each.sequence not in held])
        other = other.but(excerpts=[each for each in other.excerpts if each.sequence in held])
        tuned = ", ".join(name for name in names if name not in held)
        phrases = f"{tuned}, with {plan.operating_point}", ", ".join(held)
    tuning, held_out = _simulated(suite, plan), _simulated(suite, other) if holds_out else []
    return Split([*tuning], [*held_out], Origin.SIMULATED, "plain", *phrases, plan.class_name)


def _simulated(suite: Suite, plan: Plan) -> LapInput:
    if plan.axes or not plan.scenes:
        return [each for inputs in plan_inputs(plan).values() for each in inputs]
    # The long scenes of ``compare``: short ones hide how long identities are kept.
    whole = plan.but(course=plan_course(suite, plan).but(laps=1))
    return CourseInputs.of(whole, []).parts[OPERATING_POINT][0]


def _is_none(hold_out: str | None) -> bool:
    return hold_out is not None and hold_out.strip().lower() == "none"


def _held_out(names: list[str], wanted: str | None) -> list[str]:
    if wanted is None:
        return names[1::_HELD_OUT_ONE_IN]
    if _is_none(wanted):
        return []
    chosen = {base_name(name.strip()) for name in wanted.split(",")}
    held = [name for name in names if base_name(name) in chosen]
    if chosen - set(map(base_name, held)) or len(held) == len(names):
        raise InputError(
            f"--hold-out {wanted}: name some, but not all, of the sequences "
            f"({', '.join(names) or 'simulated scenes have none'})"
        )
    return held


def split_of(tuning: list[Example], held_out: list[Example]) -> Split:
    """From examples of real detections."""
    if not any(len(example.truth) and len(example.detections) for example in tuning):
        raise InputError("the sequences to tune on have no truth or no detections")
    shared = {each.truth.name for each in tuning} & {each.truth.name for each in held_out}

    def phrase(examples: list[Example]) -> str:
        return ", ".join(
            f"{truth.name} (frames {truth.first_frame} to {truth.first_frame + truth.length - 1})"
            if truth.name in shared
            else truth.name
            for truth in (example.truth for example in examples)
        )

    first, phrases = tuning[0], (phrase(tuning), phrase(held_out))
    return Split(
        [*tuning], [*held_out], first.origin, first.scope.protocol, *phrases, first.class_name
    )

"""The outcome of ``tune`` in brief."""

from trackproof.execution.examples import Origin
from trackproof.metrics.table import metric
from trackproof.reporting.document import Document
from trackproof.workflows.tuning.search import Tuned

_PARTS = {"tuning": "tuned on", "held_out": "held out"}
_WITHOUT_LABELS = (
    "There are no labels, so hindsight's tracks stood in for them. They lack every object that the "
    "detector never found: labels would give lower scores, and smaller gains."
)


def tuning_report(tuned: Tuned) -> Document:
    inferred = tuned.origin is Origin.INFERRED
    against = "against hindsight's tracks" if inferred else f"under the protocol {tuned.protocol}"
    heading = (
        f"{len(tuned.attempts)} trials of {tuned.tracker.name} for {tuned.objective}, {against}"
    )
    if dropped := sum(attempt.was_dropped for attempt in tuned.attempts):
        heading += f" ({dropped} stopped early)"
    sources = [f"{_PARTS[part].capitalize()}: {tuned.sources[part]}" for part in tuned.scores]
    settings = [{"setting": name, "value": str(value)} for name, value in tuned.settings.items()]
    scores = [
        {"data": _PARTS[part], "settings": when}
        | {name: metric(name).show(value) for name, value in figures.items()}
        for part, both in tuned.scores.items()
        for when, figures in both.items()
        if settings or when == "before"
    ]
    document = Document()
    document.lines([heading, *sources])
    document.records(settings)
    if tuned.overfitted:
        document.text(
            "The best trial lost more on the held-out data than it gained, so the starting "
            "settings stay. More footage would help."
        )
    elif not settings:
        document.text("No trial beat the starting settings, so they stay.")
    document.records(scores)
    if inferred:
        document.text(_WITHOUT_LABELS)
    if failed := [attempt for attempt in tuned.attempts if attempt.failure]:
        first = failed[0]
        document.lines([f"{len(failed)} failed; with {first.settings}: {first.failure}"])
    held_out = tuned.scores.get("held_out", {})
    merits = [
        tuned.merit(each[tuned.objective]) for each in held_out.values() if tuned.objective in each
    ]
    if merits != sorted(merits):
        document.text("The gain does not carry over to the held-out data; tune on more of it.")
    return document

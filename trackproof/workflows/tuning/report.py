"""The outcome of ``tune`` as text."""

from trackproof.reporting.tables import printable, text_table
from trackproof.workflows.tuning.search import Tuned

_PARTS = {"tuning": "tuned on", "held_out": "held out"}


def tuning_text(tuned: Tuned) -> str:
    heading = (
        f"{len(tuned.attempts)} trials of {tuned.tracker.name} for {tuned.objective}, under the "
        f"protocol {tuned.protocol}"
    )
    sources = [f"{_PARTS[part].capitalize()}: {tuned.sources[part]}" for part in tuned.scores]
    settings = [{"setting": name, "value": str(value)} for name, value in tuned.settings.items()]
    scores = [
        {"data": _PARTS[part], "settings": when} | figures
        for part, both in tuned.scores.items()
        for when, figures in both.items()
    ]
    parts = [
        "\n".join(map(printable, [heading, *sources])),
        text_table(settings) or "No trial beat the starting settings, so they stay.",
        text_table(scores, ".4f"),
    ]
    if failed := [attempt for attempt in tuned.attempts if attempt.failure]:
        first = failed[0]
        parts.append(printable(f"{len(failed)} failed; with {first.settings}: {first.failure}"))
    held_out = tuned.scores.get("held_out")
    if held_out and held_out["after"][tuned.objective] < held_out["before"][tuned.objective]:
        parts.append("The gain does not carry over to the held-out data; tune on more of it.")
    return "\n\n".join(parts)

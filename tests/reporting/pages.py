"""The checks that every kind of page must pass, asked of the browser.

Each returns what is wrong, so that a failure shows it.
"""

import base64
import re
from pathlib import Path
from xml.etree import ElementTree

SCRIPT = Path(__file__).with_suffix(".js").read_text()


def ask(tab, question, opened=True):
    """Call a function of pages.js, by default with every fold and tab open."""
    opening = "await openEverything();" * opened
    return tab.evaluate(f"async () => {{ {SCRIPT} {opening} return {question}(); }}")


def first_screen(tab):
    """The title and the findings that show without scrolling."""
    return ask(tab, "firstScreen", opened=False)


def hidden_sideways(tab):
    """The elements that hold more than their width shows."""
    return ask(tab, "overflowing")


def lost_in_print(tab):
    """Seen while Chromium really prints, since emulating the medium keeps the window's width."""
    ask(tab, "watchPrinting", opened=False)
    tab.pdf(format="A4", page_ranges="1")
    printed = tab.evaluate("printed")
    return printed["lost"] + ["the page is shrunk to fit"] * (printed["width"] > 800)


def faint_text(tab):
    """Text with less contrast to what lies behind it than the 3:1 that WCAG asks of large type."""
    return ask(tab, "faintText")


def unreadable_labels(tab):
    """In any frame of any picture: those that lie on another, or over the edge."""
    return ask(tab, "unreadableLabels")


def indistinct_shapes(tab):
    """Marked tracks that share a colour with another in their frame, and marked specks."""
    return ask(tab, "indistinctShapes")


def unreadable_axes(tab):
    """Charts with an axis of numbers that has under two ticks, or the same one twice."""
    found = []
    charts = tab.eval_on_selector_all(
        ".chart img", "all => all.map((each) => [each.alt, each.src])"
    )
    for title, source in charts:
        groups = ElementTree.fromstring(base64.b64decode(source.partition(",")[2])).iterfind(
            ".//*[@id]"
        )
        ticks = [(each.get("id"), "".join(each.itertext()).strip()) for each in groups]
        for axis in ("xtick", "ytick"):
            labels = [text for name, text in ticks if name.startswith(axis) and text]
            if all(re.fullmatch(r"[-\d.e%]+", each) for each in labels) and not (
                len(labels) == len(set(labels)) > 1
            ):
                found.append((title, axis, labels))
    return found


def dead_links(tab):
    return ask(tab, "deadLinks")


def unsupported_findings(tab):
    """Those with a measured number that is not in the chart, card or table that they lead to."""

    def shows(evidence, claim):
        # Half of the claim's last digit, and half of the next for the evidence's own rounding.
        slack = 0.551 * 10 ** -len(claim.partition(".")[2])
        numbers = re.findall(r"\d+(?:\.\d+)?", evidence)
        return any(abs(float(each) - float(claim)) <= slack for each in numbers)

    return [
        (finding, claim)
        for finding, evidence in ask(tab, "findingsWithEvidence")
        for claim in re.findall(r"\d+\.\d+", finding)
        if not shows(evidence, claim)
    ]


class Drawn:
    """What a clip shows. In a frame, an object has a track's label, or a word for having none."""

    def __init__(self, caption, first, lanes, marked, tracks):
        self.caption, self.marked, self.tracks = caption, marked, set(map(tuple, tracks))
        self.lanes = {name: dict(enumerate(states, first)) for name, states in lanes}

    def passes(self, name, old, new):
        lane = self.lanes[name]
        held = [state for frame, state in lane.items() if frame < self.marked and "#" in state]
        return held[-1:] == [f"#{old}"] and self.holds(self.marked, name, new)

    def holds(self, frame, name, track):
        drawn = (int(frame), f"#{track}") in self.tracks
        return drawn and self.lanes[name][int(frame)] == f"#{track}"

    def untracked(self, name, detected, first, last):
        states = {self.lanes[name][frame] for frame in _span(first, last)}
        return states <= ({"detected"} if detected else {"detected", "missed"})

    def astray(self, track, first, last):
        return all(
            (frame, f"#{track}") in self.tracks
            and all(lane[frame] != f"#{track}" for lane in self.lanes.values())
            for frame in _span(first, last)
        )

    def splits(self, old, last, new, first):
        return (self._labelled(old)[-1], self._labelled(new)[0]) == (int(last), int(first))

    def has_gap(self, name, last, back):
        within = [frame for frame in self._labelled(name) if frame in _span(last, back)]
        return within == [int(last), int(back)]

    def marks(self, frame):
        return self.marked == int(frame)

    def _labelled(self, name):
        return [frame for frame, state in self.lanes[name].items() if state != "absent"]


def _span(first, last):
    return range(int(first), int(last or first) + 1)


FRAMES = r"in frames? (\d+)(?: to (\d+))?"
CLAIMS = {
    r"object (\w+) passes from track (\d+) to track (\d+)": Drawn.passes,
    r"in frame (\d+), (\w+) is track (\d+)": Drawn.holds,
    rf"object (\w+) (is detected, but )?has no track {FRAMES}": Drawn.untracked,
    rf"track (\d+) follows (?:false detections|no object) {FRAMES}": Drawn.astray,
    r"ID (\w+) ends in frame (\d+), and ID (\w+) begins in frame (\d+)": Drawn.splits,
    r"ID (\w+) has no box between frames (\d+) and (\d+)": Drawn.has_gap,
    r"(?:^|\. |places )in frame (\d+)": Drawn.marks,
}


def claims(tab):
    """Each thing that a caption says of its clip, and whether the clip shows it."""
    return [
        (found[0], holds(clip, *found.groups()))
        for clip in (Drawn(**each) for each in ask(tab, "clips", opened=False))
        for pattern, holds in CLAIMS.items()
        for found in re.finditer(pattern, clip.caption, re.IGNORECASE)
    ]


def figures(tab):
    """Each chart and picture, with the command under it. One that has none has the page's own."""
    return ask(tab, "figures", opened=False)

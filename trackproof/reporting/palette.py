"""Colours that stay apart under colour blindness, after Okabe and Ito (2008) and Tol.

Each is dark enough for a label on white.
"""

COLOURS = (
    *("#0072b2", "#d55e00", "#009e73", "#bf5f97", "#b97f00", "#332288", "#2b8fc9", "#882255"),
    "#555555",
)
INK = "#1c2430"
MUTED = "#5b6675"
GRID = "#e6e9ee"
PAPER = "#ffffff"
_LIGHTER = (
    *("#4aa8e0", "#f08a3c", "#2fc79a", "#e59cc4", "#e0b030", "#a396f5", "#9fd6f5", "#e0709f"),
    "#b0b0b0",
)
# What each becomes on a dark screen.
DARK = {
    **dict(zip(COLOURS, _LIGHTER, strict=True)),
    INK: "#e4e8ee",
    MUTED: "#a3adbb",
    GRID: "#2c3440",
    PAPER: "#14181f",
}


def colour(index: int) -> str:
    return COLOURS[index % len(COLOURS)]

"""Colours that stay apart under colour blindness (Okabe and Ito 2008; Tol's muted scheme)."""

COLOURS = (
    *("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#b97f00", "#332288", "#3a9fd8", "#882255"),
    "#555555",
)
INK = "#1c2430"
MUTED = "#5b6675"
GRID = "#e6e9ee"


def colour(index: int) -> str:
    return COLOURS[index % len(COLOURS)]

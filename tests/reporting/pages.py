"""What tests of pages ask of the browser."""


def hidden_sideways(tab):
    """The elements that hold more than their width shows, with every fold open."""
    tab.evaluate("document.querySelectorAll('details').forEach((fold) => (fold.open = true))")
    tab.evaluate("new Promise((done) => requestAnimationFrame(() => setTimeout(done, 300)))")
    return tab.evaluate(
        """[...document.querySelectorAll("nav div, .table, pre, .chart, .command")]
            .filter((each) => each.scrollWidth > each.clientWidth + 1)
            .map((each) => each.outerHTML.slice(0, 80))"""
    )

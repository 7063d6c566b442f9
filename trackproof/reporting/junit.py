"""JUnit XML, as Jenkins, GitLab and GitHub's test reporters read it."""

from typing import Literal
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from trackproof.reporting.files import JUNIT_START
from trackproof.reporting.tables import printable
from trackproof.reporting.text import printable_lines, shortened

_TOTALS = {"tests": "testcase", "failures": "failure", "errors": "error", "skipped": "skipped"}


def add_case(
    suite: Element,
    group: str,
    name: str,
    problem: Literal["failure", "error", "skipped"] | None,
    message: str = "",
) -> None:
    """Add a test. The ``message`` of one that passed becomes its output."""
    place = f"{suite.get('name')}.{group}"
    case = SubElement(suite, "testcase", classname=place, name=printable(name), time="0")
    if problem is not None:
        first_line = shortened(message.partition("\n")[0], 300)
        SubElement(case, problem, message=first_line).text = printable_lines(message)
    elif message:
        SubElement(case, "system-out").text = printable_lines(message)


def to_xml(root: Element) -> str:
    for element in [root, *root]:
        for total, tag in _TOTALS.items():
            element.set(total, str(len(element.findall(f".//{tag}"))))
    indent(root)
    return f"{JUNIT_START}{tostring(root, encoding='unicode')}\n"

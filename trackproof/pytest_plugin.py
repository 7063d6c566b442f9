"""One pytest test for each invariant.

    from trackproof.pytest_plugin import invariant_tests

    test_tracker = invariant_tests(MyTracker)

pytest loads this module in every project that has trackproof installed, so it imports the rest
only when it is used.
"""

import re
import sys
import warnings
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import TYPE_CHECKING

import pytest

if TYPE_CHECKING:
    from trackproof.harness.check.declarations import Declarations
    from trackproof.harness.check.results import CheckResult
    from trackproof.harness.invariants.base import Invariant
    from trackproof.trackers.loading import TrackerLike


class InvariantWarning(UserWarning):
    """An invariant whose severity is warning has failed. ``-W error`` makes its test fail."""


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("trackproof")
    group.addoption(
        "--trackproof-profile",
        choices=["quick", "default", "thorough"],
        help="how many scenes to try, in place of what each invariant_tests() call says",
    )
    group.addoption("--trackproof-seed", type=int, help="the random seed, likewise")
    group.addoption(
        "--trackproof-cases",
        metavar="FOLDER",
        help="where failing cases are saved and first tried (default: trackproof-check)",
    )


def invariant_tests(
    tracker: "TrackerLike",
    *,
    profile: str = "default",
    seed: int = 0,
    declared: "Declarations | None" = None,
    invariants: Iterable["Invariant"] = (),
) -> Callable[..., None]:
    """A test function with one case for each invariant. Give it a name that starts with ``test``.

    The selected tests share one check, which runs with the first of them. The arguments are those
    of ``check_tracker``, with ``profile`` for its ``effort``.
    """
    from trackproof.harness.check.declarations import Declarations, own_invariants, selected

    given = tuple(invariants)
    results: list[CheckResult | Exception] = []

    def check(request: pytest.FixtureRequest) -> "CheckResult":
        from trackproof.harness.check.api import check_tracker

        def option(name: str, otherwise: object) -> object:
            value = request.config.getoption(f"trackproof_{name}", None)
            return otherwise if value is None else value

        siblings = [item for item in request.session.items if getattr(item, "obj", None) is test]
        folder = Path(str(option("cases", request.config.rootpath / "trackproof-check")))
        return check_tracker(
            tracker,
            seed=int(str(option("seed", seed))),
            effort=str(option("profile", profile)),
            declared=declared or Declarations.find(request.path.parent),
            invariants=given,
            only=[item.callspec.params["invariant"] for item in siblings],  # type: ignore[attr-defined]
            cases=folder / re.sub(r"\W+", "-", f"{request.path.stem} {request.node.originalname}"),
        )

    def test(invariant: str, request: pytest.FixtureRequest) -> None:
        from trackproof.core.errors import InputError

        if not results:
            try:
                results.append(check(request))
            except InputError as error:
                results.append(error)
        if isinstance(result := results[0], Exception):
            pytest.fail(str(result), pytrace=False)
        _report(
            result,
            invariant,
            [word for each in given if each.name == invariant for word in _naming(each)],
        )

    def names(path: Path) -> list[str]:
        own = own_invariants(declared or Declarations.find(path.parent), given)
        return [each.name for each in selected(own, None)]

    test.invariant_names = names  # type: ignore[attr-defined]
    return test


def case_tests(
    tracker: "TrackerLike", folder: str | Path = "trackproof-cases"
) -> Callable[..., None]:
    """A test function that replays each case in a folder, such as those that ``explain`` saves.

    A relative ``folder`` lies in pytest's root folder. With no case in it, the test fails.
    """

    def test(saved_case: Path | None) -> None:
        from trackproof.harness.check.replaying import replay
        from trackproof.harness.check.report import failure_report
        from trackproof.trackers.loading import TrackerSpec

        if saved_case is None:
            pytest.fail(f"there is no saved case in {folder}", pytrace=False)
        outcome = replay(saved_case, spec := TrackerSpec(tracker))
        if outcome.status == "skipped":
            pytest.skip(outcome.reason)
        if outcome.case:
            pytest.fail(failure_report(outcome, spec.arguments()).terminal(), pytrace=False)

    test.case_folder = folder  # type: ignore[attr-defined]
    return test


def pytest_generate_tests(metafunc: pytest.Metafunc) -> None:
    if folder := getattr(metafunc.function, "case_folder", None):
        paths = sorted((metafunc.config.rootpath / folder).glob("*.json"))
        metafunc.parametrize("saved_case", paths or [None], ids=[p.stem for p in paths] or None)
    if names := getattr(metafunc.function, "invariant_names", None):
        metafunc.parametrize("invariant", names(metafunc.definition.path))


def _naming(invariant: "Invariant") -> list[str]:
    """The words with which ``trackproof replay`` finds an invariant that is not declared."""
    module = sys.modules.get(invariant.function.__module__)
    if not module or not module.__file__ or vars(module).get(invariant.name) is not invariant:
        return []
    return ["--invariants", f"{module.__file__}:{invariant.name}"]


def _report(result: "CheckResult", name: str, words: list[str]) -> None:
    from trackproof.harness.check.report import failure_report

    outcome = result[name]
    if outcome.blocked and not result.ran:
        pytest.fail(f"It could not be checked: {outcome.reason}.", pytrace=False)
    if outcome.status == "skipped":
        pytest.skip(outcome.reason)
    if outcome.status == "expected":
        pytest.xfail(outcome.reason)
    if outcome.case and outcome.path:
        report = failure_report(outcome, [*result.arguments, *words])
        report.write(page := Path(outcome.path).with_suffix(".html"))
        text = f"{report.terminal()}\n  Picture: {page}"
        if outcome.is_error:
            pytest.fail(text, pytrace=False)
        warnings.warn(text, InvariantWarning, stacklevel=1)

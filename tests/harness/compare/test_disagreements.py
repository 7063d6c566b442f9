import json
from pathlib import Path

import pytest
from click.testing import CliRunner

from tests.workflows.explain.scenes import during, renamed, seen, walkers
from trackproof import write_dataset, write_results
from trackproof.cli.main import main


@pytest.mark.parametrize("labelled", [True, False])
def test_each_side_is_right_where_the_other_slips(cli, visit, labelled):
    walk = walkers()
    truth = renamed(walk, during(walk, 5, 90), 6) if labelled else walk
    write_dataset("data", [truth], [seen(truth)])
    shared = renamed(truth, during(truth, 1, 30), 7)
    write_results("old", [renamed(shared, during(truth, 2, 50), 8)])
    write_results("new", [renamed(renamed(shared, during(truth, 3, 101), 9), truth.ids == 6, 5)])
    words = (
        "compare",
        "old",
        "new",
        "--data" if labelled else "--detections",
        "data",
        "--workers",
        0,
    )
    result = CliRunner().invoke(main, [*map(str, words), "--json"])
    found = json.loads(result.stdout)["disagreements"]
    expected = [(50, "candidate", [2, 8], [2, 2]), (101, "baseline", [3, 3], [3, 9])]
    expected[1:1] = [(90, "baseline", [5, 6], [5, 5])] * labelled
    keys = ("frame", "right", "baseline", "candidate")
    assert [tuple(each[key] for key in keys) for each in found["gravest"]] == expected
    tab = visit(Path("trackproof-compare/report.html"))
    assert "the baseline keeps ID 3 and the candidate goes from ID 3 to 9" in tab.inner_text("main")

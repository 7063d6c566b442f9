import csv
import io
import json
from pathlib import Path

import pytest


def rows(track_of, last):
    return [
        [
            frame,
            track_of(frame, number),
            40 * number + 3 * frame,
            50 + number,
            20,
            30,
            1,
            -1,
            -1,
            -1,
        ]
        for frame in range(1, last + 1)
        for number in range(1, 4)
    ]


TRUTH = rows(lambda frame, number: number, 12)
RESULTS = rows(lambda frame, number: 9 if number == 1 and frame > 6 else number + 3, 11)


def text(table, separator=",", end="\n"):
    return "".join(separator.join(map(str, row)) + end for row in table)


def changed(table, column, change):
    return [[*row[:column], change(row[column]), *row[column + 1 :]] for row in table]


def as_corners(table):
    return [[*row[:4], row[2] + row[4], row[3] + row[5], *row[6:]] for row in table]


HEADER = "frame,id,bb_left,bb_top,bb_width,bb_height,conf,x,y,z\n"
VARIANTS = {
    "spaces": lambda table: text(table, " "),
    "tabs": lambda table: text(table, "\t"),
    "semicolons": lambda table: text(table, ";"),
    "BOM and CRLF": lambda table: "\ufeff" + text(table, end="\r\n"),
    "blank lines": lambda table: "\n" + text(table, end="\n\n"),
    "trailing separator": lambda table: text(table, end=",\n"),
    "header": lambda table: HEADER + text(table),
    "title": lambda table: "Run 3, tuned\n" + HEADER + text(table),
    **{f"{n} columns": lambda table, n=n: text(row[:n] for row in table) for n in range(6, 10)},
    "unsorted": lambda table: text(table[::-1]),
    "float IDs": lambda table: text(changed(table, 1, float)),
    "text IDs": lambda table: text(changed(table, 1, "ant-{}".format)),
    "huge IDs": lambda table: text(changed(table, 1, lambda number: 2**60 + number)),
    "late clip": lambda table: text(changed(table, 0, lambda frame: frame + 10**12)),
}


@pytest.fixture
def run(cli):
    def run(*options, truth=None, results=None, status=0):
        Path("gt.txt").write_bytes((text(TRUTH) if truth is None else truth).encode())
        Path("out.txt").write_bytes((text(RESULTS) if results is None else results).encode())
        result = cli("eval", "gt.txt", "out.txt", *options, status=status)
        return result.stderr if status else result.stdout

    return run


def combined(output):
    return json.loads(output)["combined"]


def test_json_has_the_fixed_shape(run):
    document = json.loads(run("--json"))
    assert list(document) == ["combined", "sequences"]
    assert list(document["sequences"].values()) == [document["combined"]]
    result = document["combined"]
    assert [result[key] for key in ("protocol", "IDSW", "CLR_FN")] == ["plain", 1, 3]
    assert result["MOTA"] == pytest.approx(32 / 36)


def test_the_table_is_in_per_cent_and_names_the_protocol(run):
    heading, _, line, _, *summary = run().splitlines()
    assert dict(zip(heading.split(), line.split(), strict=True))["MOTA"] == "88.89"
    assert summary == ["Protocol plain; ratios in per cent.", "No rows were removed."]
    unconsidered = text([*TRUTH, [1, 8, 500, 500, 20, 30, 0, -1, -1, -1]])
    assert "removed from the truth: 1 not to be considered" in run(truth=unconsidered)


def test_csv_and_markdown_give_the_same_figures(run):
    last = list(csv.DictReader(io.StringIO(run("--format", "csv"))))[-1]
    assert (last["sequence"], last["protocol"]) == ("COMBINED", "plain")
    assert float(last["HOTA"]) == combined(run("--format", "json"))["HOTA"]
    assert f" {100 * float(last['HOTA']):.2f} |" in run("--format", "markdown")


def test_events_come_in_every_format_and_stay_text(run):
    named = text(changed(RESULTS, 1, "=A{}|".format))
    switch = json.loads(run("--events", "--json", results=named))["events"][0]
    assert [switch[key] for key in ("kind", "frame", "truth_id", "track_id")] == [
        "switch",
        7,
        1,
        "=A9|",
    ]
    assert "switch,7,7,1,1,'=A9|,'=A4|" in run("--events", "--format", "csv", results=named)
    assert r"=A9\|" in run("--events", "--format", "markdown", results=named)
    assert "No events." in run("--events", results=text(TRUTH))
    assert run("--events", "--format", "csv", results=text(TRUTH)).startswith("sequence,class,kind")


def test_further_metrics_get_tables_of_their_own(run):
    output = run("--metrics", "gospa,ap", "--metrics", "curves")
    assert {"GOSPA_missed", "AP50", "threshold"} <= set(output.split())


@pytest.mark.parametrize("variant", VARIANTS)
def test_a_messy_file_scores_as_the_clean_one(run, variant):
    write = VARIANTS[variant]
    messy = run("--json", truth=write(TRUTH), results=write(RESULTS))
    assert combined(messy) == combined(run("--json"))


def test_empty_results_are_all_misses(run):
    result = combined(run("--json", results=""))
    assert [result[key] for key in ("HOTA", "MOTA", "CLR_FN")] == [0, 0, len(TRUTH)]


FROM_ZERO = text(changed(RESULTS, 0, lambda frame: frame - 1))
DETECTIONS = text(changed(RESULTS, 1, lambda _: -1))


@pytest.mark.parametrize(
    ("results", "words"),
    [
        (text([*RESULTS[:3], RESULTS[0], *RESULTS[3:]]), ["line 4", "line 1", "twice"]),
        (text(RESULTS * 2), ["line 34", "second run"]),
        (FROM_ZERO, ["line 1", "--offset 1"]),
        (DETECTIONS, ["line 1", "detections"]),
        (text(RESULTS) + "12,4,nan,5,20,30,1,-1,-1,-1\n", ["line 34", "nan"]),
        (text(RESULTS) + "12,4,5,5,-20,30,1,-1,-1,-1\n", ["line 34", "negative"]),
        (text(as_corners(RESULTS)), ["line 1", "right and bottom"]),
    ],
    ids=["repeat", "appended", "from 0", "detections", "NaN", "negative", "corners"],
)
def test_a_mistake_is_named_with_its_file_and_line(run, results, words):
    message = run(results=results, status=2).lower()
    assert [word for word in ["out.txt", *words] if word not in message] == []


def test_swapped_arguments_are_pointed_out_in_every_format(run, cli):
    assert "truth must come first" not in run()
    assert "truth must come first" in cli("eval", "out.txt", "gt.txt").stdout
    assert "truth must come first" in cli("eval", "out.txt", "gt.txt", "--json").stderr


def test_the_offset_mends_the_numbering(run):
    assert combined(run("--json", "--offset", "1", results=FROM_ZERO)) == combined(run("--json"))


def test_detections_get_average_precision_alone(run):
    result = combined(run("--json", "--detections", results=DETECTIONS))
    assert result["AP"] == pytest.approx(92 / 101)
    assert "HOTA" not in result


def test_a_sequence_without_results_is_refused_until_left_out(cli):
    for path, table in (("gt/a.txt", TRUTH), ("gt/b.txt", TRUTH), ("out/a.txt", RESULTS)):
        Path(path).parent.mkdir(exist_ok=True)
        Path(path).write_text(text(table))
    assert "no results for b" in cli("eval", "gt", "out", status=2).stderr
    assert combined(cli("eval", "gt", "out", "--sequences", "a", "--json").stdout)["IDSW"] == 1


@pytest.mark.parametrize("protocol", [[], ["--protocol", "kitti-2d"]])
@pytest.mark.parametrize("box", ["0 0 0 0", "-1 -1 -1 -1"])
def test_placeholder_2d_boxes_excuse_nothing(run, box, protocol):
    line = "0 {} Car 0 0 0 {} 1.5 2 4 {} 1 20 0\n"
    files = {
        "truth": line.format(1, "10 10 90 90", 0),
        "results": line.format(1, box, 0) + line.format(2, box, 30),
    }
    assert "placeholders" in run(*protocol, **files, status=2)
    assert combined(run("--protocol", "plain", "--json", **files))["CLR_FP"] == 1

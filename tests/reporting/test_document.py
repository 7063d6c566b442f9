import base64
import io
import re
from dataclasses import replace
from xml.etree import ElementTree

import matplotlib
import numpy as np
import pytest
from matplotlib.image import imread

from tests.reporting import pages
from tests.reporting.names import CONTROL, MARKUP
from tests.reporting.pages import hidden_sideways
from trackproof.core.errors import InputError
from trackproof.core.sequence import Sequence
from trackproof.reporting.charts import Bars, Curves, HeatMap, Mark, Series
from trackproof.reporting.document import Document, Finding
from trackproof.reporting.pictures import MOST_FRAMES, Canvas, Picture
from trackproof.reporting.plotting import to_svg
from trackproof.reporting.tables import Cell


def charts(name):
    words = {"title": name, "x_label": name, "y_label": name, "caption": name, "command": name}
    series = [Series(name, [1, None], [0.5, None], [2, None]), Series("_b", [np.inf, 3])]
    return [
        Curves(**words, x=[1, 2], series=series, marks=[Mark(name, x=1), Mark(name, x=1, y=1)]),
        HeatMap(**words, values=[[1, None]], rows=[name], columns=[name, "b"]),
        Bars(**words, categories=[name, "b"], series=series),
        Bars(**words, categories=[name, "b"], series=series, stacked=True),
    ]


def swap(columns=4, length=12):
    """Two objects cross; the first is missed in frames 5 and 6, and the tracks trade in 7."""
    frames, ids = np.repeat(np.arange(1, length + 1), 2), np.tile([0, 1], length)
    x, y = np.where(ids, 14 - frames, frames) * 1.0, ids * 1.0
    shapes = {
        2: np.c_[x, y],
        3: np.c_[x, 0 * x, y],
        4: np.c_[x, y, x + 2, y + 4],
        7: np.c_[x, 0 * x, y, np.tile([0.3, 4, 2, 1.5], (len(x), 1))],
    }
    truth = Sequence(frames=frames, ids=ids, boxes=shapes[columns])
    detections = truth.select(~((ids == 0) & np.isin(frames, [5, 6])))
    taken = np.where(detections.frames >= 7, 2 - detections.ids, 1 + detections.ids)
    return Picture(
        truth=truth,
        detections=detections,
        tracks=detections.replace(ids=taken),
        rows=np.arange(len(detections)),
        frame=7,
        objects=[0, 1],
        track_ids=[1, 2],
    )


def written(page, folder):
    page.write(folder / "page.html")
    return folder / "page.html"


def texts(svg):
    return [each.text for each in ElementTree.fromstring(svg).findall(".//{*}text")]


def test_dollars_in_a_chart_are_not_mathematics():
    for chart in charts(r"$\frac{$ <a>"):
        assert r"$\frac{$ <a>" in texts(to_svg(chart))


def test_a_chart_depends_on_nothing_but_itself():
    curve = [Series("a", [1, 30])]
    varied = [
        *charts("a"),
        Curves(title="", x=[1, 90], series=curve, log_x=True, log_y=True, x_reversed=True),
        Curves(title="", x=[5, 6], series=[Series("a", [None, None])]),
        Curves(title="", x=[-9, 0], series=curve, y_range=(0, 50), y_label="y"),
    ]
    first = [to_svg(chart) for chart in varied]
    with matplotlib.rc_context({"lines.linestyle": "--", "text.usetex": True}):
        assert [to_svg(chart) for chart in varied[::-1]] == first[::-1]


@pytest.mark.parametrize("suffix", ["svg", "png"])
def test_a_saved_chart_has_the_same_bytes_each_time(tmp_path, suffix):
    paths = [tmp_path / f"{name}.{suffix}" for name in "ab"]
    for path in paths:
        charts("cost in $")[0].save(path)
    assert paths[0].read_bytes() == paths[1].read_bytes()
    assert suffix == "png" or "_b" in texts(paths[0].read_bytes())


def test_a_page_replaces_only_another_page(tmp_path):
    written(Document("first"), tmp_path)
    path = written(Document("second"), tmp_path)
    assert "second" in path.read_text()
    path.write_text("<!doctype html>mine")
    with pytest.raises(InputError, match="there already"):
        Document("third").write(path)


def test_an_edited_page_is_kept(tmp_path):
    path = written(Document("first"), tmp_path)
    path.write_text(path.read_text().replace("<h1>first", "<h1>first, with my notes"))
    with pytest.raises(InputError, match="there already"):
        Document("second").write(path)


def test_one_document_gives_each_renderer_its_own_blocks():
    document = Document("Title")
    with document.card("card"):
        document.records([{"score": 0.5}], ".1f")
        document.charts(*charts("chart"))
    with document.details("fold"):
        document.text("folded")
    with document.only("terminal"):
        document.text("hint")
    document.command("again", typed=True)
    assert document.terminal() == "Title\n\ncard\n    score\n  -------\n      0.5\n\nhint"
    assert document.markdown().endswith("|     0.5 |\n\n```sh\nagain\n```")
    assert [word in document.html() for word in ("folded", "again", ">hint")] == [True, True, False]


def test_the_timeline_tells_which_track_took_each_object():
    lanes = dict(Canvas(swap()).lanes)
    assert [(each.frames, each.label) for each in lanes["0"]] == [(4, "#1"), (2, ""), (6, "#2")]
    assert [(each.frames, each.label) for each in lanes["1"]] == [(6, "#2"), (6, "#1")]
    assert lanes["0"][1].classes == "missed"


def test_a_long_scene_is_cut_to_the_frames_around_the_mark():
    layout = Canvas(Picture(truth=swap(length=500).truth, frame=300))
    assert len(layout.frames) == MOST_FRAMES
    assert 300 in layout.frames[1:-1]


def test_from_above_what_is_further_is_higher():
    near, far = Canvas(Picture(truth=swap(7).truth)).shapes(1)
    assert far.label.y < near.label.y


@pytest.mark.parametrize("boxes", [[], [[5, 5, 5, 5]], [[0, 0, 1, 1], [-1e308, 0, 1e308, 1e308]]])
def test_a_degenerate_scene_is_still_drawn(boxes):
    boxes = np.reshape(boxes, (-1, 4))
    tracks = Sequence(frames=[1] * len(boxes), ids=range(len(boxes)), boxes=boxes, length=3)
    page = Document("t")
    page.picture(Picture(tracks=tracks))
    assert not re.search(r"\b(nan|inf)\b", page.html())


@pytest.mark.parametrize(("name", "width"), [(MARKUP, 1280), (CONTROL, 360)], ids=["tags", "long"])
def test_every_block_keeps_names_as_text(visit, tmp_path, name, width):
    page = Document(name, name)
    page.findings([Finding(name, "bad", name, name)])
    with page.card(name, anchor=name), page.details(name, expanded=True), page.tab(name):
        page.heading(name)
        page.text(name)
        page.table([name, name], [[name, Cell(name, note=name, link=name)]])
        page.command(name)
        page.code(name)
        page.charts(*charts(name))
        named = Picture(truth=swap().truth.replace(id_names={0: name}), frame=3, objects=[0])
        page.picture(named, name)
        page.players({name: named})
    tab = visit(written(page, tmp_path), width)
    assert tab.locator("img").count() == len(charts(name))
    assert tab.locator("h1").text_content().startswith(name[:6])
    assert name == CONTROL or tab.locator(".command code").first.text_content() == name
    for image in tab.locator("img").all():
        assert texts(base64.b64decode(image.get_attribute("src").partition(",")[2]))


@pytest.mark.parametrize("columns", [2, 3, 4, 7])
def test_the_player_steps_through_the_frames(visit, tmp_path, columns):
    page = Document("t")
    page.player(swap(columns))
    player = visit(written(page, tmp_path)).locator(".player")

    def shown():
        frame = player.locator("output").text_content()
        return frame, player.locator(".now path.detections:visible").count()

    assert shown() == ("frame 7", 2)
    player.press("ArrowLeft")
    assert shown() == ("frame 6", 1)
    player.locator("[type=range]").fill("12")
    player.press("ArrowRight")
    assert shown() == ("frame 12", 2)
    player.get_by_text("Go to 7").click()
    player.get_by_label("detection").uncheck()
    assert shown() == ("frame 7", 0)
    assert player.locator(".stage text.tracks:visible").all_text_contents() == ["#2", "#1"]


def test_players_side_by_side_play_together_to_the_end(visit, tmp_path):
    page = Document("t")
    page.players({"a": swap(), "b": swap()})
    tab = visit(written(page, tmp_path))
    tab.locator(".player").first.press(" ")
    tab.locator(".player").last.get_by_text("frame 12").wait_for()
    assert tab.locator("[name=play]:visible").all_text_contents() == ["Play"]
    tab.locator(".player").last.press("ArrowLeft")
    assert tab.locator("output").all_text_contents() == ["frame 11"] * 2


def test_a_link_opens_the_tab_and_fold_that_hold_its_target(visit, tmp_path):
    page = Document("t")
    page.findings([Finding("look", link="deep")])
    with page.tab("one"):
        page.text("first")
    with page.tab("two"), page.details("fold"):
        page.heading("target", 3, "deep")
    tab = visit(written(page, tmp_path))
    assert tab.get_by_text("first").is_visible()
    assert tab.get_by_text("target").is_hidden()
    tab.get_by_text("look").click()
    tab.get_by_text("target").wait_for()
    assert tab.get_by_text("first").is_hidden()
    tab.get_by_role("button", name="one").click()
    tab.get_by_text("look").click()
    tab.get_by_text("target").wait_for()


def test_a_link_to_a_player_names_its_tab_and_gives_it_the_keys(visit, tmp_path):
    page = Document("t")
    page.findings([Finding("look", link="clip")])
    for name in ("one", "two"):
        with page.tab(name):
            page.lines(["filler"] * 60)
            with page.card("card", anchor="clip" * (name == "two")):
                page.player(swap())
            page.lines(["filler"] * 60)
    tab = visit(written(page, tmp_path))
    tab.get_by_text("look").click()
    tab.locator("#clip .player:focus").wait_for()
    tab.keyboard.press("ArrowRight")
    assert tab.locator("#clip output").text_content() == "frame 8"
    chosen = tab.locator(".tabs [aria-pressed=true]")
    assert chosen.text_content() == "two"
    assert 0 < chosen.bounding_box()["y"] < tab.locator("#clip").bounding_box()["y"] < 400


def test_after_back_the_controls_agree_with_the_picture(visit, tmp_path):
    page = Document("t")
    page.player(swap())
    tab = visit(written(page, tmp_path))
    tab.locator("[type=range]").fill("3")
    tab.get_by_label("truth").uncheck()
    tab.goto("about:blank")
    tab.go_back()
    tab.evaluate("new Promise((done) => setTimeout(done, 50))")
    frame = tab.locator("[type=range]").input_value()
    assert tab.locator(".now").get_attribute("data-frame") == frame
    assert (
        tab.get_by_label("truth").is_checked() == tab.locator(".now path.truth").first.is_visible()
    )


def everything():
    page = Document("t")
    page.table([f"Heading {k}" for k in range(12)], [["name", *[123456.0] * 10, "the verdict"]])
    page.command("trackproof stress sort")
    for name in ("one", "two"):
        with page.tab(name), page.details("fold"):
            page.text(f"inside {name}")
    page.charts(*(replace(chart, wide=True) for chart in charts("name")))
    page.player(swap())
    return page


def test_a_phone_hides_nothing(visit, tmp_path):
    tab = visit(written(everything(), tmp_path), 390)
    tab.locator(".stacked").wait_for()
    assert hidden_sideways(tab) == []
    cell = tab.get_by_text("the verdict")
    assert "Heading 11" in cell.evaluate("(td) => getComputedStyle(td, '::before').content")


def brightness(tab, selector):
    """The darkest and the lightest pixel of an element, and its commonest."""
    pixels = imread(io.BytesIO(tab.locator(selector).first.screenshot()))[..., :3].mean(axis=2)
    return pixels.min(), pixels.max(), np.median(pixels)


@pytest.mark.parametrize("forced", ["none", "active"])
def test_a_dark_screen_is_dark_and_loses_no_label(visit, tmp_path, forced):
    tab = visit(written(everything(), tmp_path), color_scheme="dark", forced_colors=forced)
    for selector in ("h1", ".chart img", ".stage", ".chart .legend"):
        _, lightest, ground = brightness(tab, selector)
        assert ground < 0.2 < 0.5 < lightest, selector
    assert brightness(tab, ".chart .key")[2] > 0.4


def test_print_has_every_tab_fold_and_column(visit, tmp_path):
    page = everything()
    with page.tab("three"):
        page.table(["Heading"] * 13, [["name", *[123456.0] * 12]])
    tab = visit(written(page, tmp_path))
    assert tab.get_by_text("inside two").is_hidden()
    assert pages.lost_in_print(tab) == []


def test_copy_needs_no_clipboard_api(visit, tmp_path):
    tab = visit(written(everything(), tmp_path))
    tab.evaluate("Object.defineProperty(navigator, 'clipboard', {value: undefined})")
    tab.locator(".command button").first.click()
    tab.get_by_text(re.compile("Copied|Selected")).wait_for()
    assert tab.evaluate("getSelection().toString()") == "trackproof stress sort"


def test_a_short_logarithmic_axis_has_ticks_and_holds_its_line():
    series = [Series("a", [2.2, 3.4])]
    chart = Curves(title="", x=[10, 20], series=series, log_y=True, marks=[Mark("level", y=1)])
    assert {"1", "2", "level"} <= set(texts(to_svg(chart)))


def test_the_view_follows_a_car_that_drives_far():
    frames = np.arange(1, 41)
    cars = np.c_[0 * frames, 0 * frames, 3.0 * frames, np.tile([1.57, 4, 2, 1.5], (40, 1))]
    canvas = Canvas(Picture(truth=Sequence(frames=frames, ids=[7] * 40, boxes=cars), objects=[7]))
    for frame in (1, 40):
        (car,) = canvas.shapes(frame)
        ys = list(map(float, re.findall(r"-?\d+", car.path)))[1::2]
        assert 0 < min(ys) < max(ys) - 100 < 560


def test_tracks_that_are_seen_together_differ_in_colour():
    """Thirty pass by, three at a time, beside one that stays."""
    rows = [(f, k) for f in range(1, 31) for k in (100, f, f + 1, f + 2)]
    frames, ids = np.transpose(rows)
    tracks = Sequence(frames=frames, ids=ids, boxes=np.c_[ids, ids] * 1.0)
    canvas = Canvas(Picture(tracks=tracks))
    for frame in range(1, 31):
        assert len({shape.classes for shape in canvas.shapes(frame)}) == 4


def test_a_tick_says_where_it_stands():
    chart = Curves(title="", x=[0.03, 0.13], series=[Series("a", [1, 2])], x_format="{:.0%}")
    assert {"5%", "7.5%", "10%", "12.5%"} <= set(texts(to_svg(chart)))


def test_a_legend_says_which_curve_is_missing():
    series = [Series("a", [None, np.nan]), Series("b", [None, 0])]
    assert Curves(title="", x=[1, 2], series=series).legend == ["a (no values)", "b"]


def test_a_long_category_is_shown_whole():
    name = "the detector's clutter at 12.6 a frame"
    chart = Bars(title="", categories=[name], series=[Series("", [1])])
    assert name in " ".join(texts(to_svg(chart)))


def test_bars_that_all_point_left_leave_room_for_their_numbers():
    svg = ElementTree.fromstring(
        to_svg(Bars(title="", categories=["a"], series=[Series("", [-13.1])]))
    )
    label = next(each for each in svg.iter() if (each.text or "").strip() == "-13.1")
    assert float(label.get("x")) < float(svg.get("viewBox").split()[2]) - 25


def heap(count):
    """Objects and their tracks in nearly one place, in a corner of the view."""
    frames, ids = np.repeat([1, 2], count), np.tile(np.arange(count), 2)
    boxes = np.c_[ids, 0 * ids, ids + 20, 0 * ids + 50] + 300 * (frames[:, None] - 1)
    truth = Sequence(frames=frames, ids=ids, boxes=boxes)
    return Picture(truth=truth, tracks=truth.replace(ids=ids + 100), room=1)


@pytest.mark.parametrize("width", [1366, 390])
def test_labels_in_a_heap_can_all_be_read(visit, tmp_path, width):
    page = Document("t")
    page.picture(heap(3))
    page.player(heap(5))
    tab = visit(written(page, tmp_path), width)
    assert tab.locator(".player .now text").count() == 10
    assert pages.unreadable_labels(tab) == []


def test_a_track_is_never_drawn_without_the_truth_under_it():
    """Five objects have no track, and are nearer the marked one than the object that has."""
    boxes = [[x, 0, x + 5, 50] for x in (0, 6, 12, 18, 24, 30, 36)]
    truth = Sequence(frames=[1] * 7, ids=range(7), boxes=boxes)
    tracks = truth.select(np.isin(truth.ids, [0, 6]))
    picture = Picture(truth=truth, tracks=tracks, objects=[0], track_ids=[0], bystanders=2)
    shapes = Canvas(picture).shapes(1)
    truths, tracks = ({x.path for x in shapes if name in x.classes} for name in ("truth", "tracks"))
    assert len(tracks) == 2
    assert tracks < truths


def test_the_panels_show_the_object_before_its_gap():
    detections = Sequence(frames=[1, 7, 9], ids=[0] * 3, boxes=[[0, 0, 5, 9]] * 3)
    tracks = detections.replace(ids=[1, 1, 2])
    canvas = Canvas(Picture(detections=detections, tracks=tracks, rows=np.arange(3)))
    assert canvas.panels == [1, 7, 8, 9]
    assert [each.frames for each in canvas.lanes[0][1] if each.classes == "missed"] == [5, 1]


@pytest.mark.parametrize(
    ("caption", "true"),
    [
        ("Object 0 passes from track 1 to track 2.", True),
        ("Object 0 passes from track 2 to track 1.", False),
        ("Object 0 passes from track 9 to track 2.", False),
        ("In frame 8: Object 1 passes from track 2 to track 1.", False),
        ("Object 0 has no track in frames 5 to 6.", True),
        ("Object 0 is detected, but has no track in frames 5 to 6.", False),
        ("Object 1 has no track in frame 5.", False),
        ("Track 1 follows false detections in frames 2 to 3.", False),
    ],
)
def test_a_false_caption_would_be_noticed(visit, tmp_path, caption, true):
    page = Document("t")
    page.player(swap(), caption)
    claims = pages.claims(visit(written(page, tmp_path)))
    assert claims
    assert all(holds for _, holds in claims) == true

"""No command loses what its user has written, or mixes two runs."""

from pathlib import Path

import pytest


@pytest.mark.parametrize(
    "command",
    [
        "calibrate data data -o out.toml",
        "tune sort --data data --trials 1 --workers 0 -o out.toml",
    ],
)
def test_a_file_is_written_again_until_it_is_edited(cli, command):
    cli("simulate", "crowd", "--set", "duration=3", "-o", "data")
    cli(*command.split())
    cli(*command.split())
    edited = Path("out.toml").read_text().replace("version = 1", "version = 1\n# checked by us")
    Path("out.toml").write_text(edited)
    assert "out.toml is there already" in cli(*command.split(), status=2).stderr
    assert Path("out.toml").read_text() == edited


@pytest.mark.parametrize("second", ["crossing", "overtaking --count 2", "crowd --geometry cuboid"])
def test_simulate_does_not_mix_with_older_sequences(cli, second):
    cli("simulate", "crossing", "--count", "2")
    cli("simulate", "crossing", "--count", "2", "--detector", "perfect")
    before = sorted(Path().rglob("*"))
    assert "would not replace" in cli("simulate", *second.split(), status=2).stderr
    assert sorted(Path().rglob("*")) == before

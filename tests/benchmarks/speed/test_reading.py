import pytest

from trackproof import apply_faults, simulate
from trackproof.benchmarks.speed import reading
from trackproof.benchmarks.speed.inputs import Input, crowd_scene, plain_faults


@pytest.fixture
def data(tmp_path):
    truth = simulate(crowd_scene(5, 20), 0)
    return Input([(truth, apply_faults(truth, plain_faults(5), 0))], "plain", tmp_path)


@pytest.mark.parametrize("name", reading.FORMATS)
def test_every_format_is_timed_on_all_the_rows(name, data):
    prepared = reading.in_python(name, data)
    assert prepared.quality(list(prepared.run())) == 1


def test_a_command_reports_its_peak_in_megabytes(data):
    prepared = reading.by_command("ultralytics", data)
    assert 50 < prepared.quality(list(prepared.run())) < 1000

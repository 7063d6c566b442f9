import os
from pathlib import Path

import pytest
from click.testing import CliRunner
from hypothesis import HealthCheck, settings

from trackproof.cli.main import main

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    max_examples=50,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def fixtures():
    """The folder with the public data sets (`data/`) and reference values (`expected/`)."""
    folder = os.environ.get("TRACKPROOF_FIXTURES")
    if not folder:
        pytest.skip("set TRACKPROOF_FIXTURES to run the tests on public data sets")
    return Path(folder).resolve(strict=True)


@pytest.fixture
def cli(tmp_path, monkeypatch):
    """Run a command in an empty folder, and check its exit status."""
    monkeypatch.chdir(tmp_path)

    def run(*arguments, status=0):
        result = CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)
        assert result.exit_code == status, result.output
        return result

    return run

"""Clean installs, far from the checkout, at both ends of the supported versions."""

import json
import os
import re
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest
from packaging.requirements import Requirement
from packaging.version import Version

ROOT = Path(__file__).parents[2]
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
PYTHONS = re.findall(r"Python :: (3\.\d+)", str(PROJECT["classifiers"]))
# Roboflow's package is called `trackers`, as one of our subpackages is.
ROBOFLOW = ["-r", ROOT / "tests/peers/trackers/requirements.txt"]
UV = [sys.executable, "-m", "uv"]
MAIN_JOB = ["stress", "bytetrack", "--effort=quick", "--detector=mot17-frcnn", "--workers=1"]


def run(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done


class Installation:
    """A new virtual environment, and a user with an empty home folder."""

    def __init__(self, folder, python):
        found = subprocess.run([*UV, "python", "find", python], capture_output=True, text=True)
        if found.returncode:
            give_up = pytest.fail if os.environ.get("CI") else pytest.skip
            give_up(f"Python {python} is not on PATH; `uv python install {python}` fetches it")
        self.venv, self.home = folder / "venv", folder / "home"
        self.python = self.venv / "bin/python"
        self.home.mkdir()
        run(*UV, "venv", "--python", found.stdout.strip(), self.venv)

    def pip(self, action, *arguments):
        return run(*UV, "pip", action, "--python", self.python, *arguments)

    def versions(self):
        listed = json.loads(self.pip("list", "--format", "json").stdout)
        return {package["name"]: Version(package["version"]) for package in listed}

    def trackproof(self, *arguments):
        environment = {"HOME": str(self.home), "PATH": os.defpath}
        return run(self.venv / "bin/trackproof", *arguments, cwd=self.home, env=environment)

    def assert_main_job_runs(self):
        done = self.trackproof(*MAIN_JOB)
        assert "<svg" in (self.home / "trackproof-stress/report.html").read_text()
        assert "Warning" not in done.stderr
        return done

    def assert_tracks_and_scores(self, tracker):
        self.trackproof("simulate", "crossing", "-o", "scene")
        self.trackproof("track", tracker, "scene", "-o", "tracks")
        scores = json.loads(self.trackproof("eval", "scene", "tracks", "--json").stdout)
        assert scores["combined"]["HOTA"] > 0.3


@pytest.fixture(scope="module")
def repository(tmp_path_factory):
    """A git repository of the working tree, so that what is not yet committed is tested too."""
    folder = tmp_path_factory.mktemp("repository")
    ignored = shutil.ignore_patterns("__pycache__")
    shutil.copytree(ROOT / "trackproof", folder / "trackproof", ignore=ignored)
    for name in (".gitignore", "LICENSE", "README.md", "pyproject.toml"):
        shutil.copy(ROOT / name, folder)
    git = ["git", "-C", folder, "-c", "user.name=test", "-c", "user.email=test@example.invalid"]
    run(*git, "init")
    run(*git, "add", ".")
    run(*git, "commit", "--no-gpg-sign", "-m", "Working tree")
    return folder


def test_read_only_wheel_on_the_newest_versions(repository, tmp_path):
    installation = Installation(tmp_path, PYTHONS[-1])
    run(*UV, "build", repository, "--out-dir", tmp_path / "dist")
    [wheel] = tmp_path.glob("dist/*.whl")
    installation.pip("install", wheel, *ROBOFLOW)
    [package] = installation.venv.glob("lib/*/site-packages/trackproof")
    # Permissions do not stop root, but a file in the place of each cache folder does.
    for module in package.rglob("__init__.py"):
        module.with_name("__pycache__").touch()
    shipped = set(package.rglob("*"))

    assert "Compiling" in installation.assert_main_job_runs().stderr
    assert "Compiling" not in installation.trackproof(*MAIN_JOB, "--only", "misses").stderr
    installation.assert_tracks_and_scores("roboflow:bytetrack")
    assert set(package.rglob("*")) == shipped


def test_git_url_on_the_oldest_versions(repository, tmp_path):
    assert PROJECT["requires-python"] == f">={PYTHONS[0]}"
    installation = Installation(tmp_path, PYTHONS[0])
    lowest = ["--resolution", "lowest-direct", "-r", repository / "pyproject.toml"]
    installation.pip("install", f"git+{repository.as_uri()}", *lowest)
    installed = installation.versions()
    for requirement in map(Requirement, PROJECT["dependencies"]):
        if requirement.marker and not requirement.marker.evaluate({"python_version": PYTHONS[0]}):
            continue
        [bound] = (each for each in requirement.specifier if each.operator == ">=")
        assert installed[requirement.name].release[:2] == (*Version(bound.version).release, 0)[:2]

    installation.assert_main_job_runs()
    installation.trackproof(
        "compare", "trackproof-stress/results.json", "bytetrack", "--only=misses"
    )
    installation.assert_tracks_and_scores("bytetrack")
    installation.trackproof("calibrate", "scene", "scene")
    installation.trackproof("tune", "bytetrack", "--data=scene", "--trials=2", "--workers=0")
    # Last, because it needs a newer NumPy and SciPy.
    installation.pip("install", f"git+{repository.as_uri()}", *ROBOFLOW)
    installation.assert_tracks_and_scores("roboflow:bytetrack")

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import trackproof

HEADER = "from trackproof.core.compiled import kernel\n"
REPORT = "from trackproof.outer import outer; print(outer(), len(outer.stats.cache_hits))"
# Each way to reach a kernel and a constant: its import, and the expression that uses them.
CALLERS = {
    "through __init__": ("from trackproof.parts import inner, OFFSET", "inner() + OFFSET"),
    "as attributes": (
        "import trackproof.parts",
        "trackproof.parts.inner() + trackproof.parts.OFFSET",
    ),
}


class Install:
    def __init__(self, root, caller=CALLERS["through __init__"]):
        self.root, self.package = root, root / "trackproof"
        shutil.copytree(
            Path(trackproof.__file__).parent / "core",
            self.package / "core",
            ignore=shutil.ignore_patterns("__pycache__"),
        )
        (self.package / "parts").mkdir()
        self.write("__init__", "")
        self.write("outer", f"{HEADER}{caller[0]}\n@kernel\ndef outer():\n    return {caller[1]}\n")
        self.write("parts/__init__", "from .callee import inner\nfrom .constants import OFFSET")
        self.write("parts/constants", "OFFSET = 0")
        self.callee_returns(1)

    def write(self, module, text):
        (self.package / f"{module}.py").write_text(text)

    def callee_returns(self, value):
        self.write("parts/callee", f"{HEADER}@kernel\ndef inner():\n    return {value}\n")

    def run(self, before=""):
        """The kernel's value, and whether it came from the cache."""
        home = {"HOME": str(self.root / "home"), "XDG_CACHE_HOME": "", "NUMBA_CACHE_DIR": ""}
        command = [sys.executable, "-B", "-c", before + REPORT]
        value, hits = subprocess.check_output(command, cwd=self.root, env=os.environ | home).split()
        return int(value), hits == b"1"


@pytest.mark.parametrize("caller", CALLERS)
def test_a_cached_kernel_is_reused_until_something_that_it_uses_changes(tmp_path, caller):
    install = Install(tmp_path, CALLERS[caller])
    assert install.run() == (1, False)
    install.write("parts/constants", "OFFSET = 0\nUNUSED = 5")
    assert install.run() == (1, True)
    install.callee_returns(2)
    assert install.run() == (2, False)
    install.write("parts/constants", "OFFSET = 10")
    assert install.run() == (12, False)


def test_an_empty_or_damaged_entry_is_compiled_again(tmp_path):
    install = Install(tmp_path)
    install.run()
    outer, inner = sorted(install.package.rglob("*.nbc"))
    outer.write_bytes(b"")
    inner.write_bytes(inner.read_bytes()[:500].ljust(inner.stat().st_size, b"\0"))
    assert install.run() == (1, False)
    assert install.run() == (1, True)


def test_it_runs_where_the_package_or_no_folder_at_all_can_be_written(tmp_path):
    # Permissions do not stop root, but a file in the place of a folder does.
    install = Install(tmp_path)
    for folder in (install.package, install.package / "parts"):
        (folder / "__pycache__").touch()
    (tmp_path / "home").touch()
    assert install.run() == (1, False)
    (tmp_path / "home").unlink()
    assert [install.run(), install.run()] == [(1, False), (1, True)]


def test_it_runs_when_the_disk_is_full_and_leaves_nothing_behind(tmp_path):
    pytest.importorskip("resource")
    full = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100)); "
    assert Install(tmp_path).run(full) == (1, False)
    assert not list(tmp_path.rglob("*.nbc"))

import shutil
import subprocess
import sys
from pathlib import Path

import trackproof

HEADER = "from trackproof.core.compiled import kernel\n"
CALLER = "from trackproof.inner import inner\n@kernel\ndef outer():\n    return inner()\n"
REPORT = "from trackproof.outer import outer; print(outer(), len(outer.stats.cache_hits))"


def test_a_cached_kernel_is_reused_until_its_callee_in_another_file_changes(tmp_path):
    package = tmp_path / "trackproof"
    shutil.copytree(Path(trackproof.__file__).parent / "core", package / "core")
    (package / "__init__.py").touch()
    (package / "outer.py").write_text(HEADER + CALLER)

    def run_with_callee(value):
        (package / "inner.py").write_text(f"{HEADER}@kernel\ndef inner():\n    return {value}\n")
        return subprocess.check_output([sys.executable, "-B", "-c", REPORT], cwd=tmp_path).split()

    assert run_with_callee(1) == [b"1", b"0"]
    assert run_with_callee(1) == [b"1", b"1"]
    assert run_with_callee(2) == [b"2", b"0"]

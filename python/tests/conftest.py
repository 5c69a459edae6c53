"""The tests run against the installed package: `.ci/run` builds its wheel first."""

import os
import subprocess
import sys
import textwrap
from collections.abc import Callable
from pathlib import Path

import pytest

# Neither tinygrad's disk cache nor its worker processes.
os.environ |= {"CACHELEVEL": "0", "PARALLEL": "0"}

Python = Callable[..., subprocess.CompletedProcess[str]]


@pytest.fixture
def python(tmp_path: Path) -> Python:
    """Runs a script in a new process, in an empty folder."""

    def run(script: str, **variables: str) -> subprocess.CompletedProcess[str]:
        (tmp_path / "script.py").write_text(textwrap.dedent(script))
        environment = os.environ | {"TRITON_CACHE_DIR": str(tmp_path / "cache")} | variables
        command = [sys.executable, "script.py"]
        return subprocess.run(
            command, cwd=tmp_path, env=environment, capture_output=True, text=True, timeout=300, check=False
        )

    return run

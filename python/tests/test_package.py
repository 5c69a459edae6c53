"""What the wheel holds beside the API: the command and the stubs. And the manual's examples."""

import ast
import re
import subprocess
import sys
import sysconfig
from pathlib import Path

import pytest
from conftest import Python

import amdc

ROOT = Path(__file__).parents[2]
COMMAND = Path(sysconfig.get_path("scripts")) / "amdc"
EXAMPLES = [
    pytest.param(block, id=f"{page}-{number}")
    for page in ["README.md", "docs/python.md"]
    for number, block in enumerate(
        re.findall(r"^```python\n(.*?)^```", (ROOT / page).read_text(), re.MULTILINE | re.DOTALL)
    )
]


@pytest.mark.parametrize("example", EXAMPLES)
def test_the_manuals_examples_run(example: str, python: Python) -> None:
    result = python(example)
    assert result.returncode == 0, result.stderr


def test_the_command_compiles_as_the_api_does(tmp_path: Path) -> None:
    source, output = ROOT / "examples/collatz.ir", tmp_path / "collatz.hsaco"
    subprocess.run([COMMAND, "compile", source, "--target", "gfx90a", "-o", output], check=True)
    assert output.read_bytes() == bytes(amdc.compile(amdc.Program.open(source), "gfx90a"))


@pytest.mark.parametrize(
    ("arguments", "status", "words"),
    [(["--version"], 0, amdc.__version__), (["compile", "missing.ir"], 1, "missing.ir"), (["compiel"], 2, "compile")],
)
def test_the_command_has_its_exit_statuses(arguments: list[str], status: int, words: str) -> None:
    result = subprocess.run([COMMAND, *arguments], capture_output=True, text=True, check=False)
    assert (result.returncode, words in result.stdout + result.stderr) == (status, True)


def test_the_stubs_match_the_extension(tmp_path: Path) -> None:
    command = [sys.executable, "-m", "mypy.stubtest", "amdc._native"]
    result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=False)
    assert result.returncode == 0, result.stdout


@pytest.mark.parametrize(("package", "supported"), [("triton", "3.9"), ("tinygrad", "0.14")])
def test_another_release_is_refused_by_name(package: str, supported: str, python: Python, tmp_path: Path) -> None:
    record = tmp_path / f"{package}-3.90.0.dist-info"
    record.mkdir()
    (record / "METADATA").write_text(f"Name: {package}\nVersion: 3.90.0\n")
    complaint = f"ImportError: amdc.{package} supports {package} {supported}, not 3.90.0"
    assert complaint in python(f"import amdc.{package}").stderr


def signatures(stubs: Path) -> dict[str, list[str]]:
    """Each function and field of a file of stubs, with the names of its parameters."""
    found = {}
    tree = ast.parse(stubs.read_text())
    for owner in [tree, *(node for node in tree.body if isinstance(node, ast.ClassDef))]:
        prefix = getattr(owner, "name", "")
        for node in owner.body if not prefix.startswith("_") else []:
            if isinstance(node, ast.FunctionDef):
                found[f"{prefix}.{node.name}"] = [it.arg for it in node.args.args + node.args.kwonlyargs]
            elif isinstance(node, ast.AnnAssign) and not node.target.id.startswith("_"):
                found[f"{prefix}.{node.target.id}"] = []
    return found


def test_the_released_api_is_kept() -> None:
    released, now = signatures(ROOT / "filetests/stored/0.2/api.pyi"), signatures(ROOT / "python/amdc/_native.pyi")
    assert len(released) > 50
    assert {name: now[name][: len(parameters)] for name, parameters in released.items()} == released

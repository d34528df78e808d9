"""What pyproject.toml asks for is complete, and installs with no compiler wherever we say."""

import ast
import re
import shutil
import subprocess
import sys
import tomllib
from importlib.metadata import packages_distributions
from pathlib import Path

import pytest
from helpers import UV, missing
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

pytestmark = pytest.mark.xdist_group("platforms")  # one worker, so that uv locks once

CHECKOUT = Path(__file__).parents[1]
SETTINGS = (CHECKOUT / "pyproject.toml").read_text("utf-8")
PYTHONS = re.findall(r"Python :: (3\.\d+)", SETTINGS)
INTEL_MAC = "x86_64-apple-darwin"
PLATFORMS = [
    "x86_64-pc-windows-msvc",
    "aarch64-apple-darwin",
    INTEL_MAC,
    "x86_64-manylinux_2_28",
    "aarch64-manylinux_2_28",
]
CLAIMED = [
    (platform, python)
    for platform in PLATFORMS
    for python in PYTHONS
    if platform != INTEL_MAC or python in ("3.11", "3.12", "3.13")
]


def uv(folder, *words):
    done = subprocess.run([UV, *words], cwd=folder, capture_output=True, encoding="utf-8")
    if "error sending request" in done.stderr:
        missing("this needs to reach the package index")
    return done


@pytest.fixture(scope="module")
def locked(tmp_path_factory):
    """The versions that `uv run --group test` chooses in a fresh clone, for all platforms."""
    if not UV:
        missing("put uv on the PATH")
    folder = tmp_path_factory.mktemp("clone")
    shutil.copy(CHECKOUT / "pyproject.toml", folder)
    options = ["--group=test", "--no-emit-project", "--no-hashes", f"--python={sys.executable}"]
    done = uv(folder, "export", *options, "--output-file=locked.txt")
    assert done.returncode == 0, done.stderr
    return folder


def find_wheels(locked, platform, python):
    target = [f"--python-platform={platform}", f"--python-version={python}"]
    options = ["--no-config", "--no-deps", "--only-binary=:all:", f"--python={sys.executable}"]
    return uv(locked, "pip", "compile", "locked.txt", *target, *options)


@pytest.mark.parametrize(("platform", "python"), CLAIMED)
def test_the_readmes_install_needs_only_wheels(locked, platform, python):
    done = find_wheels(locked, platform, python)
    assert done.returncode == 0, done.stderr
    assert "numba==" in done.stdout


def test_an_intel_mac_needs_an_older_python(locked):
    done = find_wheels(locked, INTEL_MAC, "3.14")
    assert done.returncode != 0 and re.search("numba|llvmlite", done.stderr)


def imports(path):
    for node in ast.walk(ast.parse(path.read_text("utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name.partition(".")[0] for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and node.level == 0:
            yield node.module.partition(".")[0]


def test_every_import_is_declared():
    dependencies = tomllib.loads(SETTINGS)["project"]["dependencies"]
    declared = {canonicalize_name(Requirement(line).name) for line in dependencies}
    used = {name for path in (CHECKOUT / "fmlearn").rglob("*.py") for name in imports(path)}
    providers = packages_distributions()
    needed = {
        canonicalize_name(providers.get(name, [name])[0])
        for name in used - sys.stdlib_module_names - {"fmlearn"}
    }
    assert "numpy" in needed and needed - declared == set()

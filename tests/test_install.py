"""`fmlearn lab` installed away from the checkout. Dependencies are borrowed, so all is offline."""

import json
import os
import shutil
import subprocess
import sys
import urllib.request
from pathlib import Path

import browser
import pytest
from classes import contents
from helpers import UV, missing
from jupyter_client.blocking import BlockingKernelClient

from fmlearn.teach import editions

pytestmark = pytest.mark.xdist_group("install")  # one worker, so that the wheel is built once

CHECKOUT = Path(__file__).parents[1]
# Without these two capabilities root obeys file permissions, as any other user does.
POWERS = "-dac_override,-dac_read_search"
ORDINARY_USER = ["setpriv", f"--bounding-set={POWERS}", f"--inh-caps={POWERS}"]

LEARN = """
import fmlearn
from fmlearn.teach import editions
assert fmlearn.__file__.startswith(TARGET) and str(editions.lessons()[0]).startswith(TARGET)
ratings = fmlearn.load_movielens().ratings
assert len(ratings) >= 100_000 and "best_first" in editions.solved_source("00-recommend")
"""
TRAIN = """
import os, pytest
with pytest.raises(PermissionError):
    open(os.path.join(os.path.dirname(fmlearn.__file__), "scribble"), "w")
model = fmlearn.MF(n_epochs=5).fit(ratings, ratings["rating"])
assert (model.predict(ratings) - ratings["rating"]).std() < ratings["rating"].std()
"""


def call(*words, cwd=None):
    done = subprocess.run(words, cwd=cwd, capture_output=True, encoding="utf-8")
    assert done.returncode == 0, done.stderr


def install(what, target):
    options = ["--offline", "--no-deps", "--link-mode=copy", "--python", sys.executable]
    call(UV, "pip", "install", *options, "--target", target, what, cwd=target.parent)
    return target


@pytest.fixture(scope="module")
def repository(tmp_path_factory):
    """The working tree, committed to a repository of its own."""
    if not (UV and shutil.which("git")):
        missing("put uv and git on the PATH")
    folder = tmp_path_factory.mktemp("repository")
    for name in ("fmlearn", "data", "notebooks"):
        shutil.copytree(CHECKOUT / name, folder / name)
    for name in ("pyproject.toml", "README.md", "LICENSE", ".gitignore", ".gitattributes"):
        shutil.copy(CHECKOUT / name, folder)
    git = ["git", "-c", "user.name=test", "-c", "user.email=test@example.invalid"]
    for words in (["init"], ["add", "."], ["commit", "--no-gpg-sign", "-m", "Test"]):
        call(*git, *words, cwd=folder)
    return folder


@pytest.fixture(scope="module")
def wheel(repository):
    call(UV, "build", "--offline", "--wheel", "--python", sys.executable, cwd=repository)
    return next((repository / "dist").glob("*.whl"))


def api(server, path, data=None):
    headers = {"Authorization": f"token {server['token']}"}
    with urllib.request.urlopen(
        urllib.request.Request(server["url"] + path, data, headers)
    ) as page:
        return page.read()


def learn(target, home, monkeypatch, code=LEARN, prefix=()):
    """Start the installed command, and run code in a kernel that its server starts."""
    home.mkdir()
    monkeypatch.setenv("PYTHONPATH", str(target))
    for name in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(name, str(home))
    with browser.lab(home, [*prefix, str(next(target.glob("bin/fmlearn*")))]) as server:
        listed = json.loads(api(server, "api/contents"))["content"]
        assert sorted(entry["name"] for entry in listed) == [p.name for p in editions.lessons()]
        assert b"JupyterLab" in api(server, "lab")
        kernel = json.loads(api(server, "api/kernels", b"{}"))["id"]
        client = BlockingKernelClient()
        client.load_connection_file(str(home / "RUNTIME_DIR" / f"kernel-{kernel}.json"))
        client.start_channels()
        reply = client.execute(f"TARGET = {str(target)!r}\n{code}", reply=True, timeout=180)
        client.stop_channels()
    assert reply["content"]["status"] == "ok", "\n".join(reply["content"]["traceback"])


def test_from_a_wheel(wheel, tmp_path, monkeypatch):
    learn(install(wheel, tmp_path / "site"), tmp_path / "home", monkeypatch)


def test_from_a_git_url(repository, tmp_path, monkeypatch):
    target = install(f"git+{repository.as_uri()}", tmp_path / "site")
    learn(target, tmp_path / "home", monkeypatch)


def test_from_a_read_only_installation(wheel, tmp_path, monkeypatch):
    if os.name != "posix" or (os.geteuid() == 0 and not shutil.which("setpriv")):
        missing("this needs POSIX permissions and, as root, setpriv")
    target = install(wheel, tmp_path / "site")
    for path in (target, *target.rglob("*")):
        path.chmod(path.stat().st_mode & ~0o222)
    before, prefix = contents(target), ORDINARY_USER if os.geteuid() == 0 else []
    learn(target, tmp_path / "home", monkeypatch, LEARN + TRAIN, prefix)
    assert contents(target) == before

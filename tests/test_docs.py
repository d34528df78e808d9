import re
import shlex
from pathlib import Path

import pytest

import fmlearn
from fmlearn import cli, lab
from fmlearn.teach import editions

ROOT = Path(__file__).parents[1]
PAGES = [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md"), *ROOT.glob("data/*.md"), *editions.lessons()]


def prose(path):
    if path.suffix == ".md":
        return path.read_text("utf-8")
    return "\n".join(c.source for c in editions.read(path).cells if c.cell_type == "markdown")


@pytest.mark.parametrize("path", PAGES, ids=lambda path: path.name)
def test_links_lead_to_files(path):
    targets = re.findall(r"\]\(([\w./-]+\.\w+)(?:#[\w-]+)?\)", prose(path))
    assert [target for target in targets if not (path.parent / target).exists()] == []


def test_the_readmes_example_runs(capsys):
    exec(re.search(r"```python\n(.*?)```", prose(ROOT / "README.md"), re.S)[1], {})
    assert len(capsys.readouterr().out.splitlines()) == 6


def test_the_reference_lists_every_public_name():
    pages = prose(ROOT / "docs/api.md") + prose(ROOT / "docs/data.md")
    assert [name for name in fmlearn.__all__ if name not in pages] == []


def test_every_command_in_the_readme_and_lessons_is_understood():
    text = "\n".join(map(prose, [ROOT / "README.md", *editions.lessons()]))
    commands = re.findall(r"(?:`|run |-m )fmlearn ([a-z][^`#\n]*)", text)
    assert commands
    for name, *words in map(shlex.split, commands):
        ours = lab.split_options(words)[0] if name == "lab" else words
        if words or name in ("lab", "progress", "update"):  # the others may be only mentioned
            arguments = cli._parser().parse_args([name, *ours])
        if words and name == "fresh":
            editions.find_lesson(arguments.lesson)

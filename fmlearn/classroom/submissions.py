"""Finding the returned notebooks, and telling from their content which hand-out each one is."""

import json
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from fmlearn.classroom.key import Key, Task, labels
from fmlearn.classroom.statements import Statement, parse

LARGEST = 2**28  # bytes


@dataclass
class Notebook:
    """What marking uses: the text of the cells, by number, and never their outputs."""

    path: Path
    sources: dict[int, str] = field(default_factory=dict)
    code: dict[int, list[Statement]] = field(default_factory=dict)
    broken: dict[int, str] = field(default_factory=dict)  # syntax errors
    has_ids: bool = True


@dataclass
class Submission:
    name: str
    notebooks: dict[Key, Notebook] = field(default_factory=dict)
    modules: dict[str, bytes] = field(default_factory=dict)  # the student's own .py files
    notes: list[str] = field(default_factory=list)


def read(path: Path) -> Notebook:
    """More forgiving than nbformat, which refuses a whole file for one bad output."""
    if path.stat().st_size > LARGEST:
        raise ValueError(f"{path.name} is too large to open.")
    notebook = Notebook(path)
    try:
        cells = json.loads(path.read_bytes())["cells"]
        notebook.sources = {n: "".join(c.get("source") or "") for n, c in enumerate(cells, 1)}
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError) as error:
        raise ValueError(f"{path.name} is not a notebook, or is damaged.") from error
    notebook.has_ids = all(cell.get("id") for cell in cells)
    for number, cell in enumerate(cells, 1):
        if cell.get("cell_type") == "code":
            try:
                notebook.code[number] = parse(notebook.sources[number], number)
            except SyntaxError as error:
                notebook.broken[number] = f"{error.msg}, line {error.lineno or 1}"
    return notebook


def attempts(notebook: Notebook, key: Key, task: Task) -> list[int]:
    """The cells in which the student has had a go at the task."""
    given = {statement.code for statement in key.given}
    elsewhere = given - {statement.code for statement in key.given if statement.cell == task.cell}
    tried, nearby, under = [], [], set[str]()
    for number, cell in notebook.code.items():
        under = labels(notebook.sources[number]) or under
        written = any(s.code not in given and not s.calls("check") for s in cell)
        if written and any(s.writes & task.names and s.code not in elsewhere for s in cell):
            tried.append(number)
            if task.id in under:
                nearby.append(number)
    # Under a later exercise, the same name is more likely to be reused than answered again.
    return nearby if nearby and task.hidden else tried


def answered(notebook: Notebook, key: Key) -> int:
    return sum(bool(attempts(notebook, key, task)) for task in key.tasks)


def collect(
    folder: Path, chosen: Sequence[Key], others: Sequence[Key], ignore: Collection[Path] = ()
) -> list[Submission]:
    """A submission for each file and each folder in `folder`."""
    submissions = []
    for entry in sorted(folder.iterdir()):
        if _is_litter(Path(entry.name)) or entry.resolve() in ignore:
            continue
        submission = Submission(entry.name)
        submissions.append(submission)
        inside = [p for p in entry.rglob("*") if not _is_litter(p.relative_to(entry))]
        files = sorted(p for p in (inside if entry.is_dir() else [entry]) if p.is_file())
        modules = [p for p in files if p.suffix == ".py" and p != entry]
        notebooks = [p for p in files if ".ipynb" in p.name.lower()]
        for path in [*notebooks, *modules] if notebooks else files:
            try:
                if notebooks and path in modules:
                    submission.modules[path.name] = path.read_bytes()
                else:
                    _add(submission, read(path), chosen, others)
            except (OSError, ValueError) as error:
                submission.notes.append(str(error))
    return submissions


def _is_litter(path: Path) -> bool:
    junk = ("__MACOSX", "__pycache__", "Thumbs.db", "desktop.ini")
    return any(part.startswith(".") or part in junk for part in path.parts)


def _add(
    submission: Submission, notebook: Notebook, chosen: Sequence[Key], others: Sequence[Key]
) -> None:
    key = _recognise(notebook, chosen, others)
    if key is None:
        raise ValueError(f"{notebook.path.name} matches no lesson, and no notebook given to --key.")
    if chosen and key not in chosen:
        if answered(notebook, key):
            raise ValueError(f"{notebook.path.name} is {key.path.stem}, which is not being marked.")
        return
    if rival := submission.notebooks.get(key):
        loser, notebook = sorted(
            [rival, notebook], key=lambda n: (answered(n, key), n.path.name == key.path.name)
        )
        submission.notes.append(f"{loser.path.name} was passed over for {notebook.path.name}.")
    submission.notebooks[key] = notebook


def _recognise(notebook: Notebook, chosen: Sequence[Key], others: Sequence[Key]) -> Key | None:
    sources = {source.strip() for source in notebook.sources.values()}
    ids = labels("\n".join(sources))

    def likeness(key: Key) -> int:
        """An exercise's label is proof by itself, and so are three whole cells."""
        cells = sources & {cell.source.strip() for cell in key.cells.values()}
        return 3 * len(ids & {task.id for task in key.tasks}) + len(cells)

    best = max([*chosen, *others], key=likeness)
    if likeness(best) >= 3:
        return best
    return next((key for key in chosen if answered(notebook, key)), None)

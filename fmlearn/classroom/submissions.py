"""Whose files are whose: in a folder, a zip, or a download from Canvas or Moodle."""

import hashlib
import re
import tempfile
import zipfile
import zlib
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from fmlearn.classroom import notebooks
from fmlearn.classroom.key import Key
from fmlearn.classroom.notebooks import Notebook
from fmlearn.classroom.record import Result
from fmlearn.teach import editions

DOWNLOAD_LIMIT, ZIP_LIMIT = (4000, 50_000), (200, 5000)  # megabytes and files, when unpacked
MOST_SUPPORT = 50 * 10**6  # bytes of a student's own files that go with their notebook
_LITTER = ("__MACOSX", "__pycache__", "Thumbs.db", "desktop.ini", "site-packages")
_VERSION = re.compile(r"[ _-]*(final|draft|copy\d*|old|new|v\d+)$", re.I)
_MOODLE = re.compile(r"(?P<name>.+?)_(?P<id>\d+)_assignsubmission_[a-z]+_?(?P<file>.*)")
_CANVAS = re.compile(
    r"(?:(?P<name>\w+?)_)??(?P<late>LATE_)?(?P<id>[1-9]\d*|anon_\w{5})_"
    r"(?:(?P<upload>[1-9]\d*)_(?P<file>.+)|(?:text|link)\.html)"
)


@dataclass
class Submission:
    result: Result
    entries: dict[Path, str] = field(default_factory=dict)  # with the names that the student gave
    files: dict[Path, str] = field(default_factory=dict)  # likewise, with folders and zips opened
    notebooks: list[tuple[Key, Notebook]] = field(default_factory=list)

    def support(self, notebook: Notebook) -> dict[str, bytes]:
        """The student's other files, modules and small ones first, placed as they had them."""
        home, found, room = Path(self.files[notebook.path]).parent, dict[str, bytes](), MOST_SUPPORT
        for path in sorted(self.files, key=lambda p: (p.suffix != ".py", p.stat().st_size)):
            name = Path(self.files[path])
            if name.suffix != ".ipynb" and (room := room - path.stat().st_size) >= 0:
                if name.suffix == ".py":  # Canvas calls a second upload of helper.py helper-1.py
                    found.setdefault(re.sub(r"-\d+\.py$", ".py", name.name), path.read_bytes())
                place = name.relative_to(home) if name.is_relative_to(home) else Path(name.name)
                found[place.as_posix()] = path.read_bytes()
        return found


def files_in(path: Path) -> list[Path]:
    inside = [p for p in path.rglob("*") if not _is_litter(p.relative_to(path))]
    return sorted(p for p in (inside if path.is_dir() else [path]) if p.is_file())


def collect(
    path: Path, scratch: Path, chosen: Sequence[Key], known: Collection[str], ours: Sequence[Path]
) -> list[Submission]:
    """A class's submissions, or the one student's that `path` is. `known` were marked before."""
    stems = {path.stem for path in (*editions.lessons(), *(key.path for key in chosen))}
    ignore = [own.resolve() for own in ours]
    if not (returned := _find(path.resolve(strict=True), scratch, stems, known, ignore)):
        raise ValueError(f"{path} holds no submissions.")
    for one in returned:
        _load(one, scratch, chosen)
    return returned


def _find(
    path: Path, scratch: Path, stems: set[str], known: Collection[str], ignore: Sequence[Path]
) -> list[Submission]:
    for entry in (path.parent, path) if path.is_file() else (path,):
        student = _identify(entry, is_canvas=True)[0]
        if student.id or (student.who in known and student.who not in stems):
            siblings = [p for p in _entries(entry.parent, ignore) if student.who in p.name]
            return [one for one in _students(siblings) if entry in one.entries]
    if path.is_file() and not _is_zip(path):
        if _VERSION.sub("", path.stem) in stems:  # its name is no student's, but its folder's is
            return [Submission(_identify(path.parent, False)[0], {path: path.name})]
        return _students([path])
    entries = _entries(_unpack(path, scratch, DOWNLOAD_LIMIT) if _is_zip(path) else path, ignore)
    if _is_zip(path) and len(entries) == 1 and not _MOODLE.match(entries[0].name):
        entries = _entries(entries[0], ignore) if entries[0].is_dir() else entries  # zipped whole
    # In one student's folder, the notebooks have the hand-outs' names, or one has its own files.
    work = [entry for entry in entries if entry.name != "earlier" and _holds_work(entry)]
    is_one = all(p.is_file() and _VERSION.sub("", p.stem) in stems for p in work)
    is_one |= len(work) == 1 and any(entry.suffix in (".py", ".csv") for entry in entries)
    is_one &= bool(work) and not any(one.result.id for one in _students(entries))
    return _students([path] if is_one else entries)


def _load(one: Submission, scratch: Path, chosen: Sequence[Key]) -> None:
    """Open the student's folders and zips, and recognise the notebooks."""
    problems = []
    for entry, name in one.entries.items():
        for path in files_in(entry):
            try:
                top = _unpack(path, scratch, ZIP_LIMIT) if _is_zip(path) else entry
                for file in files_in(top if _is_zip(path) else path):
                    one.files[file] = name if file == top else file.relative_to(top).as_posix()
            except ValueError as error:
                problems.append(str(error))
    # `fmlearn update` keeps old copies in "earlier".
    current = [path for path, name in one.files.items() if "earlier" not in Path(name).parts]
    for path in [path for path in current if ".ipynb" in path.name.lower()] or current[:10]:
        try:
            notebook = notebooks.read(path)
            key = notebooks.recognise(notebook, chosen)
        except (OSError, ValueError) as error:
            problems.append(str(error).replace(path.name, one.files[path]))
            continue
        if key is None:
            problems.append(f"{one.files[path]} is none of the notebooks that were handed out.")
        elif not chosen or key.path in [wanted.path for wanted in chosen]:
            one.notebooks.append((key, notebook))
        elif notebooks.answered(notebook, key):
            one.result.notes.append(f"{one.files[path]} is {key.path.stem}, which was not marked.")
    one.result.notes += problems
    one.result.review += problems


def _students(entries: Sequence[Path]) -> list[Submission]:
    # Other names can look like Canvas's, but there an id has one name and each upload a number.
    found = [match for entry in entries if (match := _CANVAS.fullmatch(entry.name))]
    is_canvas = len({m["id"] for m in found}) == len({m.group("id", "name") for m in found})
    is_canvas &= 2 * len({m["upload"] or m["id"] for m in found}) > len(found)
    students: dict[str, Submission] = {}
    for entry in sorted(entries, key=lambda entry: not _holds_work(entry)):
        result, name = _identify(entry, is_canvas)
        students.setdefault(result.who, Submission(result)).entries[entry] = name
    return list(students.values())


def _identify(entry: Path, is_canvas: bool) -> tuple[Result, str]:
    """Whose it is, and what they called it."""
    if match := _MOODLE.fullmatch(entry.name):
        # Its bulk upload reads the id between the first two underscores.
        page = f"{match['name'].replace('_', ' ')}_{match['id']}_assignsubmission_file_feedback"
        return Result(match["id"], match["name"], page, match["id"]), match["file"] or entry.name
    if is_canvas and entry.is_file() and (match := _CANVAS.fullmatch(entry.name)):
        who, name, late = match["id"], match["name"] or "anonymous", bool(match["late"])
        result = Result(who, name, f"{name}_{who}", who, "yes" if late else "no")
        return result, match["file"] or entry.name
    page = entry.name
    if len(encoded := page.encode(errors="replace")) > 240:  # no room for a suffix
        page = f"{page[:50]}-{hashlib.sha256(encoded).hexdigest()[:8]}"
    return Result(entry.name if entry.is_dir() else entry.stem, entry.name, page), entry.name


def _entries(folder: Path, ignore: Collection[Path]) -> list[Path]:
    inside = sorted(folder.iterdir())
    return [path for path in inside if not _is_litter(Path(path.name)) and path not in ignore]


def _holds_work(entry: Path) -> bool:
    return _is_zip(entry) or any(file.suffix == ".ipynb" for file in files_in(entry))


def _is_litter(path: Path) -> bool:
    return any(part.startswith(".") or part in _LITTER for part in path.parts)


def _is_zip(path: Path) -> bool:
    return path.suffix.lower() == ".zip" and path.is_file()


def _unpack(path: Path, scratch: Path, limit: tuple[int, int]) -> Path:
    """`extractall` keeps every member inside the folder, and to the size that it declares."""
    folder, (megabytes, count) = Path(tempfile.mkdtemp(dir=scratch)), limit
    try:
        with zipfile.ZipFile(path) as archive:
            members = [m for m in archive.infolist() if "site-packages" not in m.filename]
            if len(members) > count or sum(m.file_size for m in members) > megabytes * 10**6:
                raise ValueError(f"it holds over {megabytes} MB or {count} files")
            archive.extractall(folder, members)
    except (ValueError, OSError, EOFError, RuntimeError, zipfile.BadZipFile, zlib.error) as error:
        raise ValueError(f"{path.name} could not be unpacked: {error}.") from error
    return folder

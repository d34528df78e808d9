"""The lines that fence off what students must not see. A doubtful one is an error, never a leak."""

import difflib
import re
from typing import NamedTuple

SOLUTION, TESTS, SCHEME = "SOLUTION", "HIDDEN TESTS", "MARK SCHEME"
WRITE_HERE = "*Write your answer here.*"
_KIND = f"{SOLUTION}|{TESTS}|{SCHEME}"
_MARKER = re.compile(
    rf"(?P<indent>[ \t]*)(?:###|===) (?:END (?P<end>{_KIND})|BEGIN (?P<begin>{_KIND})"
    r"(?P<options>(?: +(?:id=[\w.-]+|marks=\d+(?:\.\d+)?))*))(?: ===)?\s*"
)
_SPELLINGS = [f"{verb} {kind}" for verb in ("BEGIN", "END") for kind in (SOLUTION, TESTS)]
_VERB, _NOUN = r"(BEGIN|START|END|STOP)S?( ?OF)?", r"(SOLUTIONS?|ANSWERS?|HIDDEN|(HIDDEN ?)?TESTS?)"
_VARIANT = re.compile(
    rf"{_VERB} ?({_NOUN}\b|MARK(ING)? ?SC)|({_NOUN} ?{_VERB}( HERE)?|SOLUTION|HIDDEN( TESTS?)?)$"
)


class Region(NamedTuple):
    kind: str
    first: int  # the lines of the two markers, counted from 1
    last: int
    indent: str
    options: dict[str, str]


def regions(source: str) -> list[Region]:
    """The fenced parts of a cell. Raises ValueError unless the markers pair up."""
    found, opened = [], None
    for number, line in enumerate(source.split("\n"), 1):
        if not (marker := _MARKER.fullmatch(line)):
            continue
        if marker["begin"] and not opened:
            options = dict(option.split("=") for option in marker["options"].split())
            opened = Region(marker["begin"], number, number, marker["indent"], options)
        elif opened and marker["end"] == opened.kind:
            found.append(opened._replace(last=number))
            opened = None
        else:
            due = f"### END {opened.kind}" if opened else "a BEGIN marker"
            raise ValueError(f"{line.strip()!r} on line {number} comes before {due}")
    if opened:
        raise ValueError(f"### BEGIN {opened.kind} on line {opened.first} is never closed")
    return found


def has_solution(source: str) -> bool:
    return any(region.kind == SOLUTION for region in regions(source))


def unfenced(source: str) -> str:
    """The cell without its marker lines."""
    return "\n".join(line for line in source.split("\n") if not _MARKER.fullmatch(line))


def refuse_misspellings(source: str, is_code: bool) -> None:
    """Two mistyped markers would pair with nothing, and leave what is between them in view."""
    for number, line in enumerate(source.split("\n"), 1):
        if _MARKER.fullmatch(line):
            continue
        # The suspects: comments, headings, short lines of prose, and words in capitals.
        comments = line.upper().split("#")[1:]
        if not is_code and len(re.findall(r"\w+", line)) <= 3:
            comments.append(line.upper())
        for text in [*comments, *re.findall(r"\b[A-Z]{3,}(?:\W+[A-Z]{2,})+", line)]:
            words = " ".join(re.findall("[A-Z]+", re.sub(r"\w+ *=.*", "", text)))
            if _VARIANT.match(words) or difflib.get_close_matches(words, _SPELLINGS, cutoff=0.8):
                raise ValueError(
                    f"{line.strip()!r} on line {number} looks like a marker, but is not one. Reword"
                    f" it, or write ### BEGIN {SOLUTION}, {TESTS} or {SCHEME} [id=NAME] [marks=2],"
                    " or the matching END, on a line of its own"
                )


def blank(source: str, is_code: bool) -> str:
    """The cell with no hidden tests or mark scheme, and a gap for each solution."""
    lines = source.split("\n")
    for region in reversed(regions(source)):
        if not is_code:
            gap = WRITE_HERE
        elif region.indent:
            gap = f"{region.indent}raise NotImplementedError  # replace this line with your answer"
        elif re.match(r"\w+ = \.\.\.", lines[max(region.first - 2, 0)]):
            gap = "# Replace the ... above with your answer."
        else:
            gap = "# Write your answer here."
        lines[region.first - 1 : region.last] = [gap] if region.kind == SOLUTION else []
    return "\n".join(lines).rstrip()

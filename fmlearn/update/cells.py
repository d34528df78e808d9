"""Finding a place in the new edition for each cell that the learner wrote or edited."""

import copy
import re
from collections import Counter
from dataclasses import dataclass, field

from nbformat import NotebookNode
from nbformat.v4 import new_code_cell, new_markdown_cell

from fmlearn.teach import editions, stamps
from fmlearn.teach.stamps import Given
from fmlearn.update.borrowing import with_definitions

ALIKE = 0.3  # the share of their words from which two cells are taken for versions of one
CLASH = "**Your edit of the earlier edition.** The lesson has since changed here."
ANSWER, OWN, CARRIED = "Answers", "Cells of your own", "Edits carried over"
SET_ASIDE = 'Edits that no longer fit, shown as text under "Your edit"'


@dataclass
class Slot:
    """A cell of the new edition, and the learner's cells around it."""

    given: Given
    cell: NotebookNode
    before: list[NotebookNode] = field(default_factory=list)
    after: list[NotebookNode] = field(default_factory=list)


def carry_over(old: NotebookNode, blank: NotebookNode) -> tuple[NotebookNode, list[str]]:
    """The new edition with the learner's work in it, and sentences that say what that was."""
    old, new = copy.deepcopy(old), copy.deepcopy(blank)
    slots = [Slot(given, cell) for given, cell in zip(stamps.read(new), new.cells)]
    counts = Counter[str]()
    # The learner's own cells wait here, to follow the last of the lesson's that is still there.
    waiting, place = list[NotebookNode](), slots[0].before
    for cell, given in zip(old.cells, _as_given(old)):
        if given is None:
            if cell.source.strip():
                waiting.append(cell)
                counts[OWN] += 1
            continue
        slot = _counterpart(cell, given, slots)
        is_edited = stamps.fingerprint(cell) != given.fingerprint
        # What stood just above an answer may be its helper, so the two stay together.
        (slot.before if slot and given.exercise and is_edited else place).extend(waiting)
        waiting, place = [], slot.after if slot else place
        if not is_edited:
            continue
        if slot and (given.exercise or stamps.fingerprint(slot.cell) == given.fingerprint):
            slot.cell = cell
            counts[ANSWER if given.exercise else CARRIED] += 1
        elif cell.source.strip():
            place.append(_as_text(cell))
            counts[SET_ASIDE] += 1
    place.extend(waiting)

    cells = [cell for slot in slots for cell in (*slot.before, slot.cell, *slot.after)]
    new.cells = with_definitions(cells, old.cells)
    for cell in new.cells:
        cell.id = new_code_cell().id  # theirs may be missing, or taken by the new edition
    for slot in slots:
        slot.cell.id = slot.given.id
    new.metadata = old.metadata | {"fmlearn": new.metadata["fmlearn"]}
    kinds = (ANSWER, OWN, CARRIED, SET_ASIDE)
    return new, [f"{kind}: {counts[kind]}." for kind in kinds if counts[kind]]


def _as_given(notebook: NotebookNode) -> list[Given | None]:
    """For each cell, what it was when it was handed out. None if the learner added it."""
    handed_out, cells = stamps.read(notebook), notebook.cells
    by_text = {given.fingerprint: given for given in handed_out}
    by_id = {given.id: given for given in handed_out}
    found = [by_text.get(stamps.fingerprint(c)) or by_id.pop(c.get("id"), None) for c in cells]
    # Cutting and pasting changes an id, and some editors drop them. An answer still has its check.
    for given in handed_out:
        if given.exercise and given not in found:
            unknown = [n for n, cell in enumerate(cells) if not found[n] and "outputs" in cell]
            checks = [
                n for n in unknown if given.exercise in editions.CHECK.findall(cells[n].source)
            ]
            if checks:
                found[max(checks, key=lambda n: len(cells[n].source))] = given
    return found


def _counterpart(cell: NotebookNode, given: Given, slots: list[Slot]) -> Slot | None:
    """The new edition's version of a cell. Editing a lesson may change ids, so content counts."""
    if given.exercise:
        return next((slot for slot in slots if slot.given.exercise == given.exercise), None)
    words = _words(cell)

    def likeness(slot: Slot) -> float:
        others = _words(slot.cell)
        shared = len(words & others) / max(len(words | others), 1)
        is_unchanged = slot.given.fingerprint == given.fingerprint
        return shared + (slot.given.id == given.id) + 2 * is_unchanged

    best = max(slots, key=likeness)
    return best if likeness(best) > ALIKE else None


def _words(cell: NotebookNode) -> set[str]:
    return set(re.findall(r"\w+", cell.source))


def _as_text(cell: NotebookNode) -> NotebookNode:
    """Code written for the old lesson could break the new one, so it is shown and not run."""
    if cell.cell_type == "markdown":
        return NotebookNode(cell, source=f"{CLASH}\n\n{cell.source}")  # with its pictures
    fence = "`" * max([2, *map(len, re.findall("`+", cell.source))]) + "`"
    return new_markdown_cell(f"{CLASH}\n\n{fence}python\n{cell.source}\n{fence}")

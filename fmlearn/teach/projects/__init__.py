"""Projects, in which the learner writes a library of their own, one checked stage at a time."""

from fmlearn.teach.projects.project import Project, entries
from fmlearn.teach.projects.tables import arrays, facts, open_ratings

__all__ = ["Project", "arrays", "entries", "facts", "open_ratings"]

"""What a project's notebook calls between its stages, and what lesson 17 calls afterwards."""

import runpy
import textwrap
from collections.abc import Mapping
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from fmlearn import MovieLens, resources
from fmlearn.teach import exercises, listings
from fmlearn.teach.figures.building import notice
from fmlearn.teach.projects import library
from fmlearn.teach.projects.reach import Function
from fmlearn.teach.projects.stages import Milestone, stages_of, unfinished, waiting_for
from fmlearn.teach.showing import raised


class Project:
    """A project by its number, such as "P1"."""

    def __init__(self, number: str) -> None:
        self.number, self.plan = number, exercises.module_of(number)

    def ready(self, *functions: Function, axes: tuple[Axes, ...] = ()) -> bool:
        """Whether these functions, and all that they call, have passed their checks.

        If not, the missing stages are named: in print, or on the `axes` of a slider's picture.
        """
        stages = unfinished(self.number, functions)
        if stages and axes:
            notice(axes, waiting_for(stages))
        elif stages:
            print(waiting_for(stages))
        return not stages

    def side_by_side(self, yours: Function, packages: Function) -> None:
        """Show the learner's function beside the package's, but not before theirs has passed."""
        if self.ready(yours):
            listings.side_by_side(yours, packages, "Yours")

    def export(self, notebook: Mapping[str, Any]) -> None:
        """Write the functions that pass, with their helpers, to a module beside the notebook."""
        stages, wanted = stages_of(self.number), Path(f"{self.plan.MODULE}.py")
        passed = [stage.name for stage in stages if stage.status(notebook) == "passed"]
        names = [name for name in passed if not unfinished(self.number, [notebook[name]])]
        if not names:
            print(f"Nothing to write to {wanted} yet.")
            return
        if left_out := [stage.name for stage in stages if stage.name not in names]:
            print(f"Left out, as they or what they call have yet to pass: {', '.join(left_out)}.")
        names += [name for stage in stages if stage.name in names for name in stage.constants]
        for milestone in self.plan.EXERCISES:
            if isinstance(milestone, Milestone) and milestone.status(notebook) == "passed":
                names += [name for name in milestone.names if name not in names]
        text = library.module_text(self.plan.TITLE, names, notebook)
        if Path.cwd().resolve() == resources.NOTEBOOKS:
            print(f"This is the solved edition, so {wanted} is not written. It would hold:")
        elif (path := library.save(text, wanted)) == wanted:
            print(f"Wrote {wanted}. It holds:")
        else:
            print(f"{wanted} has your edits, or functions that do not pass here, so it is kept.")
            print(f"Wrote {path} beside it. It holds:")
        print(textwrap.fill(", ".join(names), 90, initial_indent="  ", subsequent_indent="  "))


def entries(data: MovieLens, train: pd.DataFrame, test: pd.DataFrame) -> dict[str, np.ndarray]:
    """Predictions for `test` from each model that the learner has exported to this folder.

    Each is trained on `train` with the settings that passed its milestone.
    """
    found, pairs = {}, test.drop(columns="rating")
    for number in exercises.project_numbers():
        plan = exercises.module_of(number)
        if hasattr(plan, "enter") and (path := Path(f"{plan.MODULE}.py")).exists():
            try:
                module = SimpleNamespace(**runpy.run_path(str(path)))
                if not hasattr(module, "SETTINGS"):
                    print(f"{path} is left out until you pass the milestone and export it again.")
                    continue
                found[f"{plan.MODULE} (project {number})"] = plan.enter(module, data, train, pairs)
            except Exception as error:  # the file is the learner's to edit
                print(f"{path} is left out: it {raised(error)}")
    return found

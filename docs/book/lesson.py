"""Running a lesson for its sliders' pictures, unless they are already up to date."""

import copy
import functools
import hashlib
import json
import os
import shutil
from pathlib import Path

from nbclient import NotebookClient
from nbformat import NotebookNode, v4
from traitlets.config import Config

from docs.book import HERE, ROOT
from docs.book.drawing import Drawn
from fmlearn.teach import editions

ML100K = "FMLEARN_ML100K"


def is_still(output: NotebookNode) -> bool:
    """Whether this is the picture that `explore` saves in place of its widget."""
    return output.get("data", {}).get("text/html", "").startswith('<div class="fm-still">')


class Lesson:
    def __init__(self, path: Path, site: Path, seconds: float) -> None:
        self.path, self.seconds, self.notebook = path, seconds, editions.read(path)
        self.code = [cell for cell in self.notebook.cells if cell.cell_type == "code"]
        self.n_figures = sum(is_still(output) for cell in self.code for output in cell.outputs)
        sources = [cell.source for cell in self.code]
        self.lacks_data = any(ML100K in source for source in sources) and not os.environ.get(ML100K)
        # Named after all that decides the pictures, so no build or browser reuses a stale one.
        key = hashlib.sha256(repr((sources, seconds, _package_digest())).encode()).hexdigest()[:12]
        self.address = f"pictures/{path.stem}/{key}"
        self.folder = site / self.address

    def figures(self) -> list[Drawn]:
        """What has been drawn for each figure with sliders, in the order of the page."""
        files = (self.folder / str(n) / "drawn.json" for n in range(self.n_figures))
        return [json.loads(file.read_text("utf-8")) for file in files]

    def lacks_pictures(self) -> bool:
        return self.n_figures > 0 and not (self.folder / "finished").exists()

    def is_due(self) -> bool:
        return self.lacks_pictures() and not self.lacks_data

    def draw(self) -> None:
        """Run the lesson as far as its last slider, and stop at each to draw its grid."""
        if self.folder.parent.exists():
            shutil.rmtree(self.folder.parent)
        cells, n_done = [], 0
        for cell in self.code:
            if n_done < self.n_figures:
                cells.append(copy.deepcopy(cell))
            if n_new := sum(map(is_still, cell.outputs)):
                folders = [str(self.folder / str(n_done + n)) for n in range(n_new)]
                # An expression, so that it adds no name to the lesson's.
                module = "__import__('importlib').import_module('docs.book.drawing')"
                cells.append(v4.new_code_cell(f"{module}.save_newest({folders}, {self.seconds})"))
                n_done += n_new
        config = Config(KernelManager={"transport_encryption": "auto"})  # or each kernel warns
        notebook = v4.new_notebook(cells=cells)
        client = NotebookClient(notebook, store_widget_state=False, config=config)
        env = os.environ | {"PYTHONPATH": str(ROOT), "TQDM_DISABLE": "1"}
        client.execute(cwd=self.path.parent, env=env)
        (self.folder / "finished").touch()


@functools.cache
def _package_digest() -> str:
    """Changes with anything outside a lesson that could change its pictures."""
    files = [*ROOT.glob("fmlearn/**/*.py"), *ROOT.glob("data/*.gz"), ROOT / "pyproject.toml"]
    contents = (file.read_bytes() for file in sorted([*files, HERE / "drawing.py"]))
    return hashlib.sha256(b"\0".join(contents)).hexdigest()

"""Run solved lessons and store their outputs: python -m fmlearn.teach.refresh NOTEBOOK..."""

import base64
import io
import os
import sys
from pathlib import Path

import nbformat
from nbclient import NotebookClient
from PIL import Image

from fmlearn.teach import editions


def refresh(path: Path) -> None:
    notebook = editions.read(path)
    client = NotebookClient(notebook, record_timing=False, coalesce_streams=True)
    # Whether a progress bar appears depends on the machine's speed.
    client.execute(cwd=path.parent, env={**os.environ, "TQDM_DISABLE": "1"})
    editions.strip_widgets(notebook)
    for cell in notebook.cells:
        for output in cell.get("outputs", []):
            if "image/png" in output.get("data", {}):
                png = output.data["image/png"]
                output.data["image/png"] = small = _smaller(png)
                if "text/html" in output.data:  # the same picture again, with its alt text
                    output.data["text/html"] = output.data["text/html"].replace(png, small)
    nbformat.write(notebook, path)


def _smaller(png: str) -> str:
    """The same picture in 256 colours, at about a third of the size."""
    picture = Image.open(io.BytesIO(base64.b64decode(png))).convert("RGB")
    file = io.BytesIO()
    picture.quantize(method=Image.Quantize.MAXCOVERAGE).save(file, "png", optimize=True)
    return base64.b64encode(file.getvalue()).decode()


if __name__ == "__main__":
    for name in sys.argv[1:]:
        refresh(Path(name))

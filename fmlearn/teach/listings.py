"""Source code in an output, so that a lesson can put its loop beside the package's."""

import html
import inspect
import re
from collections.abc import Callable, Sequence

from IPython.display import display

from fmlearn.teach import markers

Functions = Callable | Sequence[Callable]


def side_by_side(left: Functions, right: Functions, heading: str = "This lesson's") -> None:
    """Show one or more functions beside the package's, as they are written but for docstrings."""
    columns = _column(heading, left) + _column("The package's", right)
    page = f'<div style="display: flex; flex-wrap: wrap; gap: 1.5em">{columns}</div>'
    display({"text/html": page, "text/plain": f"{heading}, beside the package's."}, raw=True)


def _column(heading: str, functions: Functions) -> str:
    sources = [inspect.getsource(f) for f in ([functions] if callable(functions) else functions)]
    code = re.sub(r'\n *""".*?"""', "", markers.unfenced("\n".join(sources)), flags=re.S)
    style = "font-size: 11px; white-space: pre-wrap; text-align: left"
    pre = f'<pre style="{style}">{html.escape(code)}</pre>'
    return f'<div style="flex: 1 1 24em; min-width: 0"><b>{html.escape(heading)}</b>{pre}</div>'

"""Sphinx's settings. It reads the folder that `contents.stage` writes, not the repository."""

from pathlib import Path

from sphinx.application import Sphinx
from sphinx.config import Config

project = html_title = "fmlearn"
extensions = ["myst_nb"]
exclude_patterns = ["blank", "files"]

nb_execution_mode = "off"
myst_enable_extensions = ["amsmath", "colon_fence", "dollarmath"]
myst_dmath_double_inline = True
myst_heading_anchors = 4

mathjax_path = "mathjax/tex-chtml-full.js"
mathjax3_config = {
    "options": {"enableMenu": False},  # its items need files that we leave out
    "chtml": {"displayAlign": "left", "displayIndent": "1em"},  # centred, a phone shows less of it
}

html_theme = "furo"
html_static_path = ["static"]
html_css_files = ["book.css"]
html_js_files = ["figures.js"]
html_copy_source = html_show_copyright = html_use_index = False


def setup(app: Sphinx) -> None:
    def add_mathjax(app: Sphinx, config: Config) -> None:
        config.html_static_path = [*html_static_path, str(Path(app.srcdir, "static"))]

    app.connect("config-inited", add_mathjax)

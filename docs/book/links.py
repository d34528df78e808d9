"""Links between files of the repository, turned into links between pages of the book."""

import os
import re
from pathlib import Path

from docs.book import ROOT

RELATIVE_LINK = re.compile(r"\]\(([\w./-]+)(#[\w-]+)?\)")
LANGUAGES = {".py": "python", ".toml": "toml", ".yml": "yaml", ".json": "json", "": "text"}


class Linker:
    """Rewrites links, and collects in `files` what they lead to besides the book's own pages."""

    def __init__(self, pages: dict[Path, str]) -> None:
        self.pages = pages  # each page's file in the repository, and its name among the staged
        self.files: dict[str, bytes] = {}

    def rewrite(self, text: str, folder: Path) -> str:
        """`text` is Markdown whose links start from `folder`."""

        def replace(link: re.Match[str]) -> str:
            target = (folder / link[1]).resolve()
            if not (target.exists() and target.is_relative_to(ROOT)):
                return link[0]  # Sphinx reports it
            if target in self.pages:
                return f"]({_route(folder, self.pages[target])}{link[2] or ''})"
            return f"]({self._include(target, folder)})"

        return RELATIVE_LINK.sub(replace, text)

    def _include(self, target: Path, folder: Path) -> str:
        """Source code and folders get a page each. Any other file is a picture or a download."""
        name = target.relative_to(ROOT).as_posix()
        if target.is_dir():
            inside = sorted(path.name for path in target.glob("[!._]*"))
            listing = "\n".join(f"- [`{entry}`]({target.name}/{entry})" for entry in inside)
            body = self.rewrite(listing, target.parent)
        elif target.suffix in LANGUAGES:
            body = f"``````{LANGUAGES[target.suffix]}\n{target.read_text('utf-8')}``````"
        else:
            self.files[f"files/{name}"] = target.read_bytes()
            return ("" if target.suffix == ".png" else "path:") + _route(folder, f"files/{name}")
        header = "---\norphan: true\n---"
        self.files[f"{name}.md"] = f"{header}\n# `{name}`\n\n{body}\n".encode()
        return _route(folder, f"{name}.md")


def _route(folder: Path, name: str) -> str:
    return Path(os.path.relpath(ROOT / name, folder)).as_posix()

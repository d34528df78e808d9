"""A control for `explore` in which the learner finds films by title and rates them."""

import contextlib
import html
from collections.abc import Iterator

import ipywidgets as widgets
import pandas as pd
import traitlets

from fmlearn.teach import controls, my_ratings
from fmlearn.teach.search import Search

STARS = [("not rated", ""), *((f"{n} {'★' * n}", n) for n in range(5, 0, -1))]
N_MATCHES = 8
SOLVED = "this is a solved lesson"


class RatingForm(widgets.HBox, widgets.ValueWidget):
    """Its value is {item: stars}. `titles` is indexed by item, with the best known first.

    Each change is saved in the workbook's folder. The form starts with what was saved, or else with
    `ratings`, a dictionary that it keeps up to date.
    """

    value = traitlets.Any()

    def __init__(self, titles: pd.Series, ratings: dict[int, float]) -> None:
        if unknown := [item for item in ratings if item not in titles.index]:
            raise ValueError(f"The model knows no film with the id {unknown[0]!r}.")
        self.titles, self.ratings, self.finder = titles, ratings, Search(titles)
        self.file = my_ratings.ratings_file()
        self.cleared: dict[int, float] = {}
        self.unsaved = "" if self.file else SOLVED  # why the ratings are not in the file
        if (saved := my_ratings.read(self.file)) is not None:
            self._adopt(saved)
        self.search = widgets.Text(placeholder="part of a title, or a year")
        self.clear = widgets.Button(description="Clear all", layout={"width": "auto"})
        self.heading = widgets.HTML()
        # A fixed height, so that the picture below stays put while the lists grow and shrink.
        self.matches, self.rated = (
            widgets.VBox(layout={"height": "260px", "display": "block"}) for _ in range(2)
        )
        self.rows: dict[widgets.VBox, dict[int, widgets.HBox]] = {self.matches: {}, self.rated: {}}
        half = {"flex": "1 1 300px"}
        left = widgets.VBox([self.search, self.matches], layout=half)
        right = widgets.VBox([widgets.HBox([self.heading, self.clear]), self.rated], layout=half)
        super().__init__([left, right], layout={"flex_flow": "row wrap", "width": "100%"})
        self.search.observe(lambda _: self._refresh(), "value")
        self.clear.on_click(self._clear)
        self._refresh()

    def _refresh(self) -> None:
        where = f"<b>not saved</b>: {html.escape(self.unsaved)}" if self.unsaved else "saved"
        where = where if self.unsaved or (self.file and self.file.exists()) else "an example"
        self.heading.value = f"Your ratings ({len(self.ratings)}, {where})"
        self.clear.description = "Undo" if self.cleared else "Clear all"
        found = self.finder.find(self.search.value)[:N_MATCHES].tolist()
        self.search.description = "Search" if found else "No match"
        self._fill(self.matches, found)
        self._fill(self.rated, [*self.ratings][::-1])
        self.value = dict(self.ratings)

    def _fill(self, box: widgets.VBox, items: list[int]) -> None:
        """Rows that stay are reused: new ones would lose the keyboard's focus."""
        old = self.rows[box]
        self.rows[box] = rows = {item: old.pop(item, None) or self._row(item) for item in items}
        box.children = [*rows.values()]
        for item, row in rows.items():
            row.children[0].value = self.ratings.get(item, "")
        for row in old.values():
            controls.close(row)

    def _row(self, item: int) -> widgets.HBox:
        now = self.ratings.get(item, "")
        options = STARS if now in dict(STARS).values() else [*STARS, (f"{now:g}", now)]
        stars = widgets.Dropdown(options=options, value=now, layout={"width": "110px"})
        stars.observe(lambda change: self._rate(item, change.new), "value")
        title = html.escape(self.titles[item])
        one_line = {"flex": "1 1 0", "height": "28px", "overflow": "hidden"}
        return widgets.HBox([stars, widgets.HTML(title, layout=one_line)]).add_class("fm-film")

    def _rate(self, item: int, stars: float | str) -> None:
        if stars == self.ratings.get(item, ""):  # the film's row in the other list, catching up
            return
        with self._editing() as ratings:
            self.cleared = {}
            if isinstance(stars, str):
                ratings.pop(item, None)
            else:
                ratings[item] = float(stars)

    def _clear(self, _: widgets.Button) -> None:
        """Clear all the ratings, or bring back those that were cleared a moment ago."""
        with self._editing() as ratings:
            if self.cleared:
                ratings.update(self.cleared)
                self.cleared = {}
            else:
                self.cleared = dict(ratings)
                ratings.clear()

    @contextlib.contextmanager
    def _editing(self) -> Iterator[dict[int, float]]:
        """Change the ratings in the file, which a copy of this form may have added to."""
        ratings, problem = dict(self.ratings), "" if self.file else SOLVED
        try:
            saved = my_ratings.read(self.file)
            if saved is not None:
                ratings = saved | ratings if self.unsaved else saved
        except (OSError, ValueError) as error:  # what cannot be read must not be overwritten
            problem = str(error)
        yield ratings
        try:
            if self.file and not problem:
                my_ratings.write(self.file, ratings, self.titles)
        except OSError as error:
            problem = str(error)
        self.unsaved = problem
        self._adopt(ratings)
        self._refresh()

    def _adopt(self, ratings: dict[int, float]) -> None:
        """Films that this model does not know stay in the file, but out of the form."""
        self.ratings.clear()
        self.ratings.update({i: stars for i, stars in ratings.items() if i in self.titles.index})

"""Finding things by part of their name."""

import pandas as pd


class Search:
    """`names` is indexed by id, with the best known first."""

    def __init__(self, names: pd.Series) -> None:
        self.folded = _fold(names)

    def find(self, text: str) -> pd.Index:
        """The ids of the names that hold every word, whatever the case, accents or punctuation.

        A name that is the whole text comes first, so that user 1 is not hidden by user 10.
        """
        found, wanted = self.folded, _fold(pd.Series([text]))[0].strip()
        for word in wanted.split():
            found = found[found.str.contains(word, regex=False)]
        return found.index[found == wanted].append(found.index[found != wanted])


def _fold(texts: pd.Series) -> pd.Series:
    # As objects, so that Python's regular expressions are used: Arrow's \w is only ASCII.
    letters = texts.astype(object).str.normalize("NFKD").str.casefold()
    return letters.str.replace(r"[^\w\s]", "", regex=True)

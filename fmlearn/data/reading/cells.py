"""From a column's text to ids, numbers or categories. Each distinct text is looked at once."""

import math
import re
import unicodedata
import warnings
from array import array
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from fmlearn.data.reading.files import ReadError

MISSING = {"", "na", "n/a", "nan", "null", "none", "-", "#n/a", "\\n"}
WHOLE = re.compile(r"0|-?[1-9][0-9]{0,17}")  # exactly the texts that an int64 prints back
PLAIN = re.compile(r"-?[0-9]{1,30}\.([0-9]{1,2}|[0-9]{4,})")
CODE = re.compile(r"0\d+|\d{16,}")  # as a number, it would lose digits
ROUNDED = re.compile(r"\d([.,]\d+[Ee]|E)\+\d\d")  # 1.23457E+11, in which several ids may merge
SHEET_ERROR = re.compile(r"#(N/A|NAME\?|(REF|VALUE|DIV/0|NUM|NULL)!)")
WITH_UNIT = re.compile(r"[$£€¥₩] ?[-\d.,]+|[-\d.,]+(\s?[$£€¥₩%]|\s[a-z]{1,7})")
NUMBER = {
    mark: re.compile(
        rf"[-+]?(?=[{mark}]?\d)([1-9]\d{{0,2}}([{group} '’]\d{{3}})+|\d*)([{mark}]\d*)?(e[-+]?\d+)?"
    )
    for mark, group in (".,", ",.")
}


def tidy(text: str) -> str:
    """Without surrounding space, and with accents stored in one way, whichever system saved it."""
    return unicodedata.normalize("NFC", text.strip().strip("\ufeff\u200b"))


def complaint(line: int, column: str, text: Any, problem: str) -> str:
    return f"Line {line}, column {column!r}: {str(text)[:60]!r} {problem}"


def readings(text: str) -> dict[str, float]:
    """The number that the text spells with a decimal point, and with a decimal comma, if any."""
    if PLAIN.fullmatch(text):  # a short cut, for a column with millions of distinct numbers
        return {".": float(text)}
    text = unicodedata.normalize("NFKC", text).replace("−", "-").lower()
    found = {
        mark: float(re.sub(rf"[^-+\de{mark}]", "", text).replace(",", "."))
        for mark, pattern in NUMBER.items()
        if pattern.fullmatch(text)
    }
    return {mark: value for mark, value in found.items() if math.isfinite(value)}


class Codes(dict[str, int]):
    """Numbers each text as it first comes. A blank is 0."""

    def __init__(self) -> None:
        self[""] = 0
        self.texts = [""]

    def __missing__(self, raw: str) -> int:
        if (text := tidy(raw)) == raw:
            self.texts.append(text)
        self[raw] = len(self.texts) - 1 if text == raw else self[text]
        return self[raw]

    def of(self, cells: pd.Series) -> np.ndarray:
        local, distinct = pd.factorize(cells.to_numpy())
        return np.fromiter(map(self.__getitem__, distinct), np.int32, len(distinct))[local]


class Column:
    """A whole column: row r, from line `lines[r]`, holds `texts[codes[r]]`."""

    def __init__(self, name: str, texts: list[str], codes: array, lines: array) -> None:
        self.name, self.codes, self.lines = name, np.frombuffer(codes, np.int32), lines
        used = np.zeros(len(texts), bool)  # a text from rows that were left out must not count
        used[self.codes] = True
        self.texts = np.where(used, np.array(texts, object), texts[self.codes[0]]).tolist()

    def about(self, is_odd: Callable[[str], Any], problem: str) -> str | None:
        """A complaint about the first cell that is odd, if there is one."""
        odd = np.array([bool(is_odd(text)) for text in self.texts])
        if not odd.any():
            return None
        row = int(odd[self.codes].argmax())
        return complaint(self.lines[row], self.name, self.texts[self.codes[row]], problem)

    def refuse(self, is_odd: Callable[[str], Any], problem: str) -> None:
        if message := self.about(is_odd, problem):
            raise ReadError(message)

    def warn(self, is_odd: Callable[[str], Any], problem: str) -> None:
        if message := self.about(is_odd, problem):
            warnings.warn(message, stacklevel=2)

    def spread(self, values: list[Any]) -> Any:
        """From a value for each text to a value for each row."""
        return np.array(values)[self.codes]

    def is_whole(self) -> bool:
        return all(map(WHOLE.fullmatch, self.texts))

    def as_text(self) -> Any:
        return pd.Series(self.texts).mask(lambda texts: texts == "").array.take(self.codes)

    def as_ids(self) -> Any:
        """Integers if every id would print back as it was typed, and otherwise text."""
        if self.is_whole():
            return self.spread([int(text) for text in self.texts])
        self.refuse(lambda text: "\n" in text, 'runs over several lines. Is there a stray "?')
        self.refuse(SHEET_ERROR.fullmatch, "is a spreadsheet's error.")
        self.warn(ROUNDED.fullmatch, "looks like a long id that a spreadsheet has rounded.")
        known = set(self.texts)
        self.warn(
            lambda text: text.endswith(".0") and text[:-2] in known,
            "also appears without the .0. The two are kept as different ids.",
        )
        return self.as_text()

    def is_numeric(self) -> bool:
        """Whether a column of context holds quantities, perhaps with gaps."""
        filled = [text for text in self.texts if text.lower() not in MISSING]
        if not filled or any(map(CODE.fullmatch, filled)):
            return False
        words = {text for text in filled if not readings(text)}
        n_words = self.spread([text in words for text in self.texts]).sum()
        n_gaps = self.spread([text.lower() in MISSING for text in self.texts]).sum()
        if 0 < 2 * n_words < len(self.codes) - n_gaps:
            self.warn(words.__contains__, "is not a number, so the whole column is kept as text.")
        elif words and all(map(WITH_UNIT.fullmatch, words)):
            self.warn(words.__contains__, "has a unit, so the whole column is kept as text.")
        return not words

    def decimal_marks(self) -> set[str]:
        """The marks that some cell can be read with and in no other way."""
        return {mark for found in map(readings, self.texts) if len(found) == 1 for mark in found}

    def as_numbers(self, decimal: str | None) -> np.ndarray:
        """`decimal` settles cells such as 1,234. What is no number becomes NaN."""
        values = []
        for text in self.texts:
            found = readings(text)
            if len(set(found.values())) > 1 and decimal is None:
                either = f"could be {found['.']:g} or {found[',']:g}."
                self.refuse(text.__eq__, f"{either} Give decimal='.' or decimal=','.")
            values.append(found.get(decimal or ".", next(iter(found.values()), math.nan)))
        return self.spread(values)

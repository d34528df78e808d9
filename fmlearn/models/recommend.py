"""Lists of items, for any model whose score splits into a user's part and an item's part."""

import difflib
from collections.abc import Hashable, Iterator
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.utils.validation import check_is_fitted

from fmlearn.data.encoder import FeatureEncoder
from fmlearn.data.ids import as_pairs, column, known_ids, look_up
from fmlearn.data.rows import warn
from fmlearn.data.settings import require, whole
from fmlearn.models.loops import compiled

SCORES_PER_BATCH = 1_000_000
LONGEST_INSERTION = 256  # keeping a list of n in order costs up to n² moves

Side = tuple[np.ndarray, np.ndarray]  # an offset and a vector for each user, or for each item
Context = dict[str, Any]


class Recommender:
    """`recommend` and `similar_items`, for score(u, i) = offset_u + offset_i + vector_u·vector_i.

    A model supplies `_user_side` and `_item_side`.
    """

    user_ids_: pd.Index
    item_ids_: pd.Index
    _seen: tuple[np.ndarray, np.ndarray]  # each user's items, as `group_by` gives them
    _has_ids: Any = True  # whether X is a table of users and items, and not a matrix of features

    def recommend(
        self, users: Any, n: int = 10, among: Any = None, context: Context | None = None
    ) -> pd.DataFrame:
        """Each user's n best items that they did not have in training: user, item, score.

        `users` is one id or many. An unknown user gets what is best for an average one. `among`
        limits the list to some items, which may be new ones that the encoder has attributes for.
        Without it, a barely rated item that scores well on its attributes comes after the others.
        A model that uses context or time takes its values as a dictionary, such as
        {"timestamp": ...}.
        """
        self._check_can_list(n)
        users, catalogue = _ids_meant(users, "user", "users"), known_ids(self, "item")
        self._warn_of_strangers("user", users)
        codes, (indptr, seen) = look_up(self.user_ids_, users), self._seen
        barred = np.flatnonzero(~self._candidates(among))
        last = self._thin() if among is None and self._guesses_at_items() else np.zeros(0, bool)
        n = min(n, len(catalogue))
        items, scores = np.empty((len(users), n), np.int64), np.empty((len(users), n))
        size = max(1, SCORES_PER_BATCH // len(catalogue))
        batches = [slice(start, start + size) for start in range(0, len(users), size)]
        for batch, table in zip(batches, self._score_tables(users, context or {}, batches)):
            merit = table
            if last.any():
                merit = table.copy()
                merit[:, last] -= np.ptp(table) + 1
            merit[:, barred] = -np.inf
            bar_seen(merit, codes[batch], indptr, seen)
            items[batch] = best_columns(merit, n)
            scores[batch] = np.take_along_axis(table, items[batch], axis=1)
        found = items >= 0
        listed = {"user": users.repeat(found.sum(axis=1)), "item": catalogue[items[found]]}
        return pd.DataFrame({**listed, "score": scores[found]})

    def similar_items(self, item: Hashable, n: int = 10, among: Any = None) -> pd.DataFrame:
        """The n other items whose vectors point most nearly the same way: item, score (cosine)."""
        self._check_can_list(n)
        (i,) = look_up(known_ids(self, "item"), [item])
        if i < 0:
            raise ValueError(f"The item {item!r} was not in the training data.")
        vectors = self._likeness()
        if vectors.shape[1] == 0:
            raise ValueError("With k=0 the items have no vectors to compare.")
        lengths = np.linalg.norm(vectors, axis=1)
        cosines = vectors @ vectors[i] / np.maximum(lengths * lengths[i], 1e-300)
        allowed = self._candidates(among)
        allowed[i] = False
        # A vector that rests on a rating or two points wherever its few raters do, so chance alone
        # would put such items first. They come after the others.
        order = np.lexsort((-cosines, self._thin()))
        best = order[allowed[order]][:n]
        return pd.DataFrame({"item": known_ids(self, "item")[best], "score": cosines[best]})

    def _user_side(self, users: pd.Index, context: Context) -> Side:
        raise NotImplementedError

    def _item_side(self, context: Context) -> Side:
        raise NotImplementedError

    def _likeness(self) -> np.ndarray:
        """The vectors by which items are compared."""
        return self._item_side({})[1]

    def _thin(self) -> np.ndarray:
        """Whether each item has under 10 rows, and far fewer than the item of an average row."""
        counts = np.bincount(self._seen[1], minlength=len(known_ids(self, "item")))
        return counts < min(counts @ counts.astype(float) / counts.sum() / 4, 10)

    def _guesses_at_items(self) -> bool:
        """Whether an item can score well with no evidence of its own."""
        return False

    def _score_tables(
        self, users: pd.Index, context: Context, batches: list[slice]
    ) -> Iterator[np.ndarray]:
        """For each batch of the users, their scores for every item."""
        (b_user, P), (b_item, Q) = self._user_side(users, context), self._item_side(context)
        if len(users) <= Q.shape[1]:  # too few to pay for a copy of every item's vector
            return (P[b] @ Q.T + b_item + b_user[b, None] for b in batches)
        # With the offsets as two more factors, one matrix product gives the whole score.
        P = np.column_stack([P, b_user, np.ones(len(P))])
        Q = np.column_stack([Q, np.ones(len(Q)), b_item])
        return (P[b] @ Q.T for b in batches)

    def _check_can_predict(self, X: Any) -> None:
        check_is_fitted(self)
        for side in ("user", "item") if self._has_ids else ():
            self._warn_of_strangers(side, pd.Index(column(as_pairs(X), side)))

    def _warn_of_strangers(self, side: str, ids: pd.Index) -> None:
        """A few unknown ids are to be expected. If nearly all are, it is usually a slip."""
        known, sample = known_ids(self, side), ids[:: len(ids) // 200 + 1]
        unknown = look_up(known, sample) < 0 if not sample.hasnans else np.zeros(0, bool)
        if unknown.sum() > 0.9 * len(sample):
            first = sample[unknown].tolist()[0]
            texts = known[:50_000] if known.inferred_type == "string" else []
            near = difflib.get_close_matches(str(first), texts, n=1, cutoff=0.75)
            others = f", nor were nearly all the other {side}s" if ids.nunique() > 1 else ""
            warn(
                f"The {side} {first!r} was not in the training data{others}, so the answer is that "
                f"for an average {side}." + (f" Did you mean {near[0]!r}?" if near else "")
            )

    def _check_can_list(self, n: int) -> None:
        check_is_fitted(self)
        require("n", n, whole(1))
        if not self._has_ids:
            raise ValueError("To know users and items, the model needs encoder=FeatureEncoder().")

    def _candidates(self, among: Any) -> np.ndarray:
        """Whether each item may be listed."""
        catalogue = known_ids(self, "item")
        if among is None:
            return np.arange(len(catalogue)) < len(self.item_ids_)
        rows = look_up(catalogue, ids := _ids_meant(among, "item", "among"))
        if len(ids) and rows.max() < 0:
            warn(f"The model knows none of the items in among, such as {ids.tolist()[0]!r}.")
        return np.bincount(rows[rows >= 0], minlength=len(catalogue)) > 0


def _ids_meant(given: Any, side: str, name: str) -> pd.Index:
    """One id or many. In a table, a mask or a series of counts they are the labels."""
    if isinstance(given, pd.DataFrame) and side in given:
        return pd.Index(column(given, side)).unique()
    if isinstance(given, pd.DataFrame | pd.Series):
        label = getattr(given, "name", None) if given.ndim == 1 else None
        if given.index.name == side or label in ("count", "proportion"):
            is_mask = given.ndim == 1 and given.dtype.kind == "b"
            return given.index[given] if is_mask else given.index
        if given.ndim == 2 or (given.index.name is not None and label != side):
            raise ValueError(f"It is not clear where {name} has its ids. Pass an index or a list.")
    ids = pd.Index(given if pd.api.types.is_list_like(given) else [given])
    if ids.inferred_type == "boolean":
        raise ValueError(f"{name} takes ids, not a mask of True and False. Pass ids[mask].")
    return ids


def refuse_context(context: Context, used: list[str]) -> None:
    if unused := [name for name in context if name not in used]:
        raise ValueError(f"The model's context is {used}; it does not use {unused}.")


def user_rows(encoder: FeatureEncoder, users: pd.Index, context: Context) -> sparse.csr_array:
    """Each user's features, with those of the context."""
    refuse_context(context, used=[*encoder.context, *["timestamp"] * (encoder.time is not None)])
    rows = encoder.user_block_[encoder.side_rows("user", users)]
    if not context:
        return rows
    occasion = encoder.context_block(pd.DataFrame([context]), partial=True)
    return rows + occasion[np.zeros(len(users), int)]


@compiled
def bar_seen(scores: np.ndarray, users: np.ndarray, indptr: np.ndarray, seen: np.ndarray) -> None:
    """Row n belongs to `users[n]`, which is -1 for an unknown user."""
    for n, u in enumerate(users):
        if u >= 0:
            for i in seen[indptr[u] : indptr[u + 1]]:
                scores[n, i] = -np.inf


def best_columns(scores: np.ndarray, n: int) -> np.ndarray:
    """Each row's n best columns, best first, ties by position; -1 fills a list that runs out."""
    if n <= LONGEST_INSERTION:
        return _by_insertion(scores, n)
    best = np.argsort(-scores, kind="stable")[:, :n]
    return np.where(np.take_along_axis(scores, best, axis=1) > -np.inf, best, -1)


@compiled
def _by_insertion(scores: np.ndarray, n: int) -> np.ndarray:
    best = np.full((len(scores), n), -1)
    for row in range(len(scores)):
        score, top = scores[row], best[row]
        count, bar = 0, -np.inf
        for i in range(len(score)):
            if score[i] > bar:
                count = min(count + 1, n)
                place = count - 1
                while place > 0 and score[top[place - 1]] < score[i]:
                    top[place] = top[place - 1]
                    place -= 1
                top[place] = i
                if count == n:
                    bar = score[top[n - 1]]
    return best

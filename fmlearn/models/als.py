"""Alternating least squares: with Q held still, each p_u is a ridge regression (lessons 05, 07).

    A p_u = b,   where   A = G + λI + Σ_i c_ui q_i q_iᵀ   and   b = Σ_i c_ui r_ui q_i

The sums run over the user's ratings. G is absent for ratings, and QᵀQ for implicit feedback. The
names are those of the users' half of a sweep. For the items' half, swap the two sides.
"""

import copy
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from fmlearn.data.ids import as_pairs, column, look_up, number_ids
from fmlearn.models import loops
from fmlearn.models.loops import compiled, group_by, inlined


@compiled
def half_sweep(
    indptr: np.ndarray,
    items: np.ndarray,
    weights: np.ndarray,
    targets: np.ndarray,
    P: np.ndarray,
    Q: np.ndarray,
    G: np.ndarray,
    reg: np.ndarray,
    n_steps: int,
    held: int,
) -> float:
    """Move each row of P towards the solution of A p = b, in place, by conjugate gradients.

    User u's ratings are those from `indptr[u]` up to `indptr[u + 1]`. `weights` holds their c,
    `targets` their c·r, and `reg[u, f]` is λ. Factor number `held` stays as it is; -1 holds none.

    Each step goes to the lowest point on a line, so none can go uphill, and k of them reach the
    solution. A is never written out, so a step costs O(k) for each rating. Returns the squared
    error at the end, less the constant Σ c·r².
    """
    k, total = P.shape[1], 0.0
    downhill, direction, A_direction = np.empty((3, k), P.dtype)
    for u in range(len(P)):
        p, ratings = P[u], range(np.uint64(indptr[u]), np.uint64(indptr[u + 1]))

        # downhill = b − A p
        times_shared(G, reg[u], p, A_direction)
        objective = float(dot(p, A_direction))
        for f in range(k):
            downhill[f] = -A_direction[f]
        for n in ratings:
            prediction = dot(p, Q[items[n]])
            add(downhill, targets[n] - weights[n] * prediction, Q[items[n]])
            objective += prediction * (float(weights[n]) * prediction - 2 * targets[n])
        if held >= 0:
            downhill[held] = 0

        steepness = at_first = dot(downhill, downhill)
        for f in range(k):
            direction[f] = downhill[f]
        for _ in range(n_steps):
            times_shared(G, reg[u], direction, A_direction)
            for n in ratings:
                add(A_direction, weights[n] * dot(direction, Q[items[n]]), Q[items[n]])
            if held >= 0:
                A_direction[held] = 0
            curvature = dot(direction, A_direction)
            # With λ = 0 some directions are flat, and round-off would send p far along them.
            flat = 1e-6 * len(ratings) * dot(direction, direction)
            if steepness <= 1e-10 * at_first or curvature <= flat + 1e-30:
                break
            step = steepness / curvature
            add(p, step, direction)
            add(downhill, -step, A_direction)
            objective -= step * steepness
            before, steepness = steepness, dot(downhill, downhill)
            for f in range(k):
                direction[f] = downhill[f] + steepness / before * direction[f]

        total += objective
        for f in range(k):
            total -= reg[u, f] * p[f] * p[f]
    return total


@inlined
def times_shared(G: np.ndarray, reg: np.ndarray, x: np.ndarray, out: np.ndarray) -> None:
    """out = (G + λI) x: the part of A that does not come from the user's ratings."""
    for f in range(len(x)):
        out[f] = reg[f] * x[f]
    for f in range(len(G)):
        add(out, x[f], G[f])


@inlined
def dot(x: np.ndarray, y: np.ndarray) -> float:
    total = x.dtype.type(0)
    for f in range(len(x)):
        total += x[f] * y[f]
    return total


@inlined
def add(out: np.ndarray, amount: float, x: np.ndarray) -> None:
    for f in range(len(out)):
        out[f] += amount * x[f]


class Half:
    """The ratings, sorted by user for the users' half of a sweep, or by item for the items'."""

    def __init__(
        self, indptr: np.ndarray, others: np.ndarray, weights: np.ndarray, targets: np.ndarray
    ) -> None:
        self.indptr, self.others = indptr.astype(np.int64), others.astype(np.uint32, copy=False)
        self.weights = weights.astype(np.float32, copy=False)
        self.targets = targets.astype(np.float32, copy=False)
        costs = np.diff(indptr) + 32  # a row has overheads besides its ratings
        self.parts = loops.ranges(costs, np.clip(costs.sum() / 64, 16_000, 250_000))

    @classmethod
    def of(cls, own: np.ndarray, others: np.ndarray, c: np.ndarray, r: np.ndarray) -> "Half":
        """From ratings r with the weights c, in any order."""
        indptr, order = group_by(own, np.arange(len(own), dtype=np.uint32), int(own.max()) + 1)
        return cls(indptr, others.take(order), c.take(order), (c * r).take(order))

    def jobs(
        self,
        P: np.ndarray,
        Q: np.ndarray,
        reg: np.ndarray,
        n_steps: int,
        held: int = -1,
        G: np.ndarray | None = None,
    ) -> list[partial[float]]:
        """Calls of `half_sweep` that share out the rows of P, and can run side by side."""
        return [
            partial(
                half_sweep,
                indptr=self.indptr[part.start : part.stop + 1],
                items=self.others,
                weights=self.weights,
                targets=self.targets,
                P=P[part],
                Q=Q,
                G=Q[:0] if G is None else G,
                reg=reg[part],
                n_steps=int(n_steps),
                held=int(held),
            )
            for part in self.parts
        ]


def newcomers(model: Any, X: Any) -> tuple[Any, np.ndarray, np.ndarray, np.ndarray]:
    """For fold-in: a copy of a model that also lists X's users, but has no parameters for them yet.

    Also returns which rows have a known item, and those rows' users (from 0) and items.
    """
    X = as_pairs(X)
    items = look_up(model.item_ids_, column(X, "item"))
    usable = items >= 0
    if not usable.any():
        raise ValueError("None of these items was in the training data, so nothing can be learnt.")
    number_ids(column(X, "user"), "user")  # so that a missing id is reported in the caller's row
    users, ids = number_ids(column(X, "user")[usable], "user")
    if known := ids[look_up(model.user_ids_, ids) >= 0].tolist():
        raise ValueError(
            f"The model knows the user {known[0]!r} already, and would forget their other "
            f"ratings. Fold all of them in under a new id, or fit again."
        )
    grown, items = copy.deepcopy(model), items[usable].astype(np.uint32)
    # As objects, unless the types agree: large integers would be rounded beside floats.
    kind = ids.dtype if ids.dtype == model.user_ids_.dtype else object
    grown.user_ids_ = pd.Index([*model.user_ids_, *ids], kind, name="user", tupleize_cols=False)
    (old_indptr, old), (indptr, seen) = model._seen, group_by(users, items, len(ids))
    grown._seen = np.append(old_indptr, indptr[1:] + len(old)), np.append(old, seen)
    return grown, usable, users, items

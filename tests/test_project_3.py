"""Project 3's checks, against answers that are written otherwise than its solutions."""

import numpy as np
import pytest

from fmlearn import ImplicitMF, top_n_metrics
from fmlearn.teach import exercises
from fmlearn.teach.projects import open_ratings
from fmlearn.teach.projects.clicks import catalogue, clicks
from tests.projects import answers, edited, mark, run

# Another learner's library: other algorithms, other draws, keywords, and copies of what it yields.
OTHER = """
import math
from numba import njit

def group_by(users, items, n_users):
    sets, indptr, flat = [set() for _ in range(n_users)], [0], []
    for u, i in zip(users, items):
        sets[u].add(i)
    for own in sets:
        flat += sorted(own)
        indptr.append(len(flat))
    return np.array(indptr), np.array(flat, np.int32)

def top_n(scores, seen, n):
    unseen = np.delete(np.arange(len(scores)), seen)
    return list(unseen[np.argsort(scores[unseen])[::-1][:n]])

def ndcgs(P, Q, seen, wanted, n):
    results = []
    for u in np.flatnonzero(np.diff(wanted[0])):
        held = set(wanted[1][wanted[0][u] : wanted[0][u + 1]])
        listed = top_n(Q @ P[u], seen=seen[1][seen[0][u] : seen[0][u + 1]], n=n)
        worth = sum(1 / math.log2(m + 2) for m, i in enumerate(listed) if i in held)
        results.append(worth / sum(1 / math.log2(m + 2) for m in range(min(n, len(held)))))
    return results

def inverse(Q, own, alpha, reg):
    topped_up = sum(alpha * np.outer(Q[i], Q[i]) for i in own)
    return np.linalg.inv(Q.T @ Q + topped_up + np.diag([reg] * Q.shape[1]))

def fold_in(Q, own, alpha, reg):
    return inverse(Q, own, alpha, reg) @ np.sum((1 + alpha) * Q[own], axis=0)

def reasons(Q, own, item, alpha, reg):
    return [Q[item] @ inverse(Q, own, alpha, reg) @ Q[j] * (1 + alpha) for j in own]

@njit
def dot(x, y):
    total = 0.0
    for f in range(len(x)):
        total += x[f] * y[f]
    return total

@njit
def times_A(x, G, Q, own, alpha, reg):
    out = np.empty(len(x))
    for f in range(len(x)):
        out[f] = dot(G[f], x) + reg * x[f]
    for i in own:
        amount = alpha * dot(Q[i], x)
        for f in range(len(x)):
            out[f] += amount * Q[i, f]
    return out

@njit
def half_sweep(indptr, items, P, Q, G, alpha, reg, n_steps):
    for u in range(len(indptr) - 1):
        own, b = items[indptr[u] : indptr[u + 1]], np.zeros(len(G))
        for i in own:
            b += Q[i]
        r = (1 + alpha) * b - times_A(P[u], G, Q, own, alpha, reg)
        d, steps = r, 0
        while steps < n_steps and dot(r, r) >= 1e-20:
            Ad = times_A(d, G, Q, own, alpha, reg)
            t = dot(r, d) / dot(d, Ad)
            for f in range(len(d)):
                P[u, f] += t * d[f]
            new = r - t * Ad
            d, r, steps = new + dot(new, new) / dot(r, r) * d, new, steps + 1
    return P

def als_sweeps(by_user, by_item, k, alpha, reg, n_sweeps, rng):
    Q = rng.standard_normal((len(by_item[0]) - 1, k)) / 10
    P = rng.standard_normal((len(by_user[0]) - 1, k)) / 10
    for _ in range(n_sweeps):
        for (indptr, others), moved, held in (by_user, P, Q), (by_item, Q, P):
            half_sweep(indptr, others, moved, held, held.T @ held, alpha, reg=reg, n_steps=2)
        yield [P.copy(), Q.copy()]

@njit
def negatives(indptr, items, n_items, uniform):
    passed = np.empty(len(items), np.int64)
    for u in range(len(indptr) - 1):
        first, n = indptr[u], indptr[u + 1] - indptr[u]
        for a in range(first, first + n):
            place, low, high = int(uniform[a] * (n_items - n)), 0, n
            while low < high:
                middle = (low + high) // 2
                if items[first + middle] - middle <= place:
                    low = middle + 1
                else:
                    high = middle
            passed[a] = place + low if n < n_items else -1
    return passed

@njit
def bpr_epoch(users, chosen, passed, P, Q, reg, rate):
    for u, a, b in zip(users, chosen, passed):
        if b != -1:
            step = rate * (1 - math.tanh((dot(P[u], Q[a]) - dot(P[u], Q[b])) / 2)) / 2
            for f in range(Q.shape[1]):
                gap, push = Q[a, f] - Q[b, f], step * P[u, f]
                Q[a, f] = (1 - rate * reg) * Q[a, f] + push
                Q[b, f] = (1 - rate * reg) * Q[b, f] - push
                P[u, f] = (1 - rate * reg) * P[u, f] + step * gap

def bpr_epochs(by_user, n_items, k, reg, rate, n_epochs, rng):
    indptr, items = by_user
    users = np.searchsorted(indptr, np.arange(len(items)), "right") - 1
    Q, P = rng.normal(0, 0.1, (n_items, k)), rng.normal(0, 0.1, (len(indptr) - 1, k))
    order = np.argsort(rng.random(len(items)))
    for step in np.linspace(rate, 0, n_epochs, endpoint=False):
        passed = negatives(*by_user, n_items, uniform=rng.uniform(size=len(items)))
        bpr_epoch(*np.stack([users, items, passed])[:, order], P, Q, rate=step, reg=reg)
        yield P, Q

SETTINGS = {"k": 16, "alpha": 2, "reg": 10}
BPR_SETTINGS = {"k": 64, "reg": 0.015, "rate": 0.2}
"""


def test_a_library_that_is_written_otherwise_passes_every_check():
    notebook = run("import numpy as np\n" + OTHER)
    for exercise in exercises.of_lesson("P3"):
        verdict = mark(exercise.id, notebook)
        assert verdict.status == "passed", (exercise.id, verdict.message)


def test_k_steps_of_the_oracle_reach_the_solution_over_all_pairs():
    stage, exact = exercises.find("P3-half"), exercises.find("P3-fold").oracle
    case = stage.case(np.random.default_rng(0), 6) | {"n_steps": 3}
    stage.oracle(**case)
    for p, own in zip(case["P"], np.split(case["items"], case["indptr"][1:-1])):
        np.testing.assert_allclose(p, exact(case["Q"], own, case["alpha"], case["reg"]), atol=1e-9)


def test_the_solutions_judge_and_fold_in_as_the_package_does():
    mine, (train, valid), (users, films) = run(answers("P3")), open_ratings(), catalogue()
    model = ImplicitMF(8, alpha=2, reg=10, n_epochs=3, standardize=False).fit(train)
    P, Q = model.P_[model.user_ids_.get_indexer(users)], np.zeros((len(films), 8))
    Q[films.get_indexer(model.item_ids_)] = model.Q_
    seen, wanted = (mine["group_by"](*clicks(table), len(users)) for table in (train, valid))
    theirs = top_n_metrics(model, valid, per_user=True)["ndcg"].sort_index()
    np.testing.assert_allclose(mine["ndcgs"](P, Q, seen, wanted, 10), theirs, atol=1e-9)
    p = model.fold_in([(0, film) for film in (1, 260, 858)]).P_[-1]
    own = films.get_indexer([1, 260, 858])
    np.testing.assert_allclose(mine["fold_in"](Q, own, 2, 10), p, atol=1e-4)
    assert mine["reasons"](Q, own, 9, 2, 10).sum() == pytest.approx(Q[9] @ p, abs=1e-4)


WIDTH = "width = items.max(initial=0) + 1"
BEST = "return best[np.argsort(costs[best])]"
SEARCH = 'places + np.searchsorted(free_below, places, side="right")'
CLICK = "result[f] += alpha * score * Q[i, f]"
MATRIX = "for g in range(k):\n                result[f] += alpha * Q[i, f] * Q[i, g] * x[g]"
DRAW = "rng.random(len(items))"


@pytest.mark.parametrize(
    ("stage", "old", "new", "lead"),
    [
        ("group", "np.unique(users * width", "np.sort(users * width", "appear once"),
        ("group", WIDTH, f"[items[users == u] for u in range(n_users)]; {WIDTH}", "quadratic"),
        ("top", "costs[seen] = np.inf", "costs[seen] = 0", "differs"),
        ("top", "costs[seen] = np.inf", "costs[seen], scores[seen] = np.inf, 0", "changes"),
        ("top", BEST, "return [i for i in np.argsort(costs) if i not in seen][:n]", "too slow"),
        ("ndcg", "worth[: len(held)].sum()", "worth.sum()", "fewer than n"),
        ("fold", "solve(A, (1 + alpha) * Q[own].sum", "solve(A, alpha * Q[own].sum", "1 + α"),
        ("product", CLICK, MATRIX, "O(k)"),
        ("product", CLICK, "result[f] += alpha * (Q[i] @ x) * Q[i, f]", "SciPy"),
        ("half", "p += step * direction", "p = p + step * direction", "P is unchanged"),
        ("half", "downhill.copy()", "downhill", "makes no copy"),
        ("half", "p += step * direction", "p += step * direction; p.dot(p)", "SciPy"),
        ("half", "steepness < 1e-20", "False", "0/0"),
        ("half", " + steepness / before * direction", ".copy()", "no memory"),
        ("als", "Q, P, P.T @ P", "Q, P, Q.T @ Q", "Gram matrix"),
        ("als", "reg, 2)\n        yield P, Q", "reg, 2)\n    return P, Q", "`yield P, Q`"),
        ("als", "reg, 2)\n        yield P, Q", "reg, 2)\n        yield Q, P", "P and then Q"),
        ("als", "rng.normal(0, 0.1, (len(", "np.random.normal(0, 0.1, (len(", "`rng`"),
        ("negatives", "own - np.arange(len(own))", "own", "past it"),
        ("negatives", ', side="right"', "", "Which `side`"),
        ("negatives", SEARCH, "np.delete(np.arange(n_items), own)[places]", "whole catalogue"),
        ("negatives", "np.full(len(items), -1)", "-np.ones(len(items))", "integers"),
        ("pairs", "np.exp(margin)", "np.exp(-margin)", "margin is negative"),
        ("pairs", "if b < 0:", "if False:", "last film"),
        ("bpr", "passed[order]", "passed", "own films"),
        ("bpr", "items[order]", "items", "beside its user"),
        ("bpr", DRAW, "np.full(len(items), 0.5)", "same negatives"),
        ("bpr", "rng.permutation(len(items))", "np.arange(len(items))", "Shuffle"),
        ("bpr", "1 - epoch / n_epochs", "1 - (epoch + 1) / n_epochs", "[0.15, 0.1, 0.05, 0.0]"),
        ("reasons", "return (1 + alpha) * Q[own] @", "return Q[own] @", "confidence"),
        ("milestone", '{"k": 64, "alpha"', '{"k": 1, "alpha"', "Look for settings"),
        ("rival", '"rate": 0.2}', '"rate": 2}', "BPR_SETTINGS['rate']"),
    ],
)  # fmt: skip
def test_a_wrong_answer_gets_its_lead(stage, old, new, lead):
    verdict = mark(f"P3-{stage}", edited("P3", old, new))
    assert verdict.status == "failed" and lead in verdict.message, verdict.message


@pytest.mark.parametrize(("lowered", "lead"), [("0", "beats a negative"), ("-np.inf", "shorter")])
def test_a_list_that_only_lowers_the_seen_films_gets_its_lead(lowered, lead):
    notebook = run(f"""
import numpy as np

def top_n(scores, seen, n):
    scores = scores.copy()
    scores[seen] = {lowered}
    return np.argsort(-scores)[:n]
""")
    assert lead in mark("P3-top", notebook).message


def test_a_helper_that_needs_scipy_is_refused():
    source = OTHER.replace("total += x[f] * y[f]", "total = np.dot(x, y)")
    assert "SciPy" in mark("P3-pairs", run("import numpy as np\n" + source)).message

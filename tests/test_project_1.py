"""Project 1's checks, against answers that are written otherwise than its solutions."""

import numpy as np
import pytest

from fmlearn import reference
from fmlearn.teach import exercises
from tests.projects import edited, mark, run

# Another learner's library: other algorithms, other draws, and a new order for each epoch.
OTHER = """
from numba import njit

def number_ids(ids, known):
    rows = np.minimum(np.searchsorted(known, ids), len(known) - 1)
    return np.where(known[rows] == ids, rows, -1)

def start(n_users, n_items, k, rng):
    Q, P = (rng.standard_normal((n, k), dtype=np.float32) / 20 for n in (n_items, n_users))
    return [np.zeros(n_users, "f4"), np.zeros(n_items, "f4"), P, Q]

def shuffle(users, items, ratings, rng):
    order = np.argsort(rng.random(len(users)))
    return [column[order] for column in (users, items, ratings)]

def plain_epoch(us, its, rs, mu, bu, bi, P, Q, reg, rate):
    errors = []
    for n in range(len(rs)):
        u, i = us[n], its[n]
        e = rs[n] - mu - bu[u] - bi[i] - np.dot(P[u], Q[i])
        P[u], Q[i] = P[u] + rate * (e * Q[i] - reg * P[u]), Q[i] + rate * (e * P[u] - reg * Q[i])
        bu[u], bi[i] = bu[u] + rate * (e - reg * bu[u]), bi[i] + rate * (e - reg * bi[i])
        errors.append(e)
    print("debugging", errors)
    return sum(e * e for e in errors)

@njit(fastmath={"reassoc", "contract"})
def dot(p, q):
    total = np.float32(0)
    for a, b in zip(p, q):
        total += a * b
    return total

@njit(fastmath={"reassoc", "contract"})
def sgd_epoch(users, items, ratings, mu, b_user, b_item, P, Q, reg, rate):
    total, keep = 0.0, np.float32(1 - rate * reg)
    for u, i, r in zip(users, items, ratings):
        e = r - mu - b_user[u] - b_item[i] - dot(P[u], Q[i])
        step = np.float32(rate * e)
        b_user[u], b_item[i] = keep * b_user[u] + step, keep * b_item[i] + step
        for f in range(Q.shape[1]):
            P[u, f], Q[i, f] = keep * P[u, f] + step * Q[i, f], keep * Q[i, f] + step * P[u, f]
        total += e * e
    return total

def predict(model, users, items):
    u, i = number_ids(ids=users, known=model["users"]), number_ids(items, model["items"])
    b_user, b_item = np.append(model["b_user"], 0), np.append(model["b_item"], 0)
    P, Q = (np.pad(model[name], [(0, 1), (0, 0)]) for name in "PQ")
    return model["mu"] + b_user[u] + b_item[i] + np.einsum("nf,nf->n", P[u], Q[i])

def fit(train, valid, k, reg, rate, n_epochs, patience, rng):
    users, items = np.unique(train[0]), np.unique(train[1])
    rows = number_ids(train[0], users), number_ids(train[1], items), train[2]
    parts, mu = start(len(users), len(items), k, rng), float(np.mean(train[2]))
    models, curve, misses = [], [], 0
    while len(curve) < n_epochs and misses < patience:
        total = sgd_epoch(*shuffle(*rows, rng), mu, *parts, reg=reg, rate=rate)
        if np.isnan(total) or np.isinf(total):
            raise FloatingPointError("diverged")
        model = dict(zip(["b_user", "b_item", "P", "Q"], [part.copy() for part in parts]))
        model.update(users=users, items=items, mu=mu)
        error = np.linalg.norm(predict(model, *valid[:2]) - valid[2]) / len(valid[2]) ** 0.5
        misses = 0 if all(error < old for _, old in curve) else misses + 1
        models = models if misses else [model]
        curve.append([(total / len(train[2])) ** 0.5, error])
    return models[0], curve

def fit_any_scale(train, valid, k, reg, rate, n_epochs, patience, rng):
    low, width = train[2].min(), max(np.ptp(train[2]), 1e-9) / 4.5
    tables = [(*table[:2], (table[2] - low) / width) for table in (train, valid)]
    model = fit(*tables, k, reg, rate, n_epochs=n_epochs, patience=patience, rng=rng)[0]
    model.update({name: width * model[name] for name in ("b_user", "b_item", "Q")})
    return model | {"mu": low + width * model["mu"]}

def top_items(model, user, train, n, least):
    counts, seen = {}, {i for u, i in zip(train[0], train[1]) if u == user}
    for item in train[1]:
        counts[item] = counts.get(item, 0) + 1
    items = np.array([item for item in counts if counts[item] >= least and item not in seen])
    scores = dict(zip(items, predict(model, np.array([user] * len(items)), items)))
    return sorted(scores, key=scores.get, reverse=True)[:n]

SETTINGS = {"k": 32, "reg": 0.1, "rate": 0.01}
"""


def test_a_library_that_is_written_otherwise_passes_every_check():
    notebook = run("import numpy as np\n" + OTHER)
    for exercise in exercises.of_lesson("P1"):
        verdict = mark(exercise.id, notebook)
        assert verdict.status == "passed", (exercise.id, verdict.message)


def test_the_epochs_oracle_takes_the_references_step():
    stage = exercises.find("P1-epoch")
    case = stage.case(np.random.default_rng(0), 5)
    case |= {name: case[name][:1] for name in ("users", "items", "ratings")}
    (u,), (i,), (r,), mu, b_user, b_item, P, Q, reg, rate = case.values()
    step = reference.mf_sgd_step(r, P[u], Q[i], b_user[u], b_item[i], mu, reg, rate)
    stage.oracle(*case.values())
    for name, value in {"p": P[u], "q": Q[i], "b_u": b_user[u], "b_i": b_item[i]}.items():
        np.testing.assert_allclose(value, step[name], atol=1e-6)


SEARCH = "[[*np.flatnonzero(known == x), -1][0] for x in ids]"
DOTS = 'model["P"][u] * model["Q"][i]).sum(axis=1)'
COUNT = "np.array([(items == i).sum() >= least for i in rated])"
SETTINGS = '{"k": 64, "reg": 0.1, "rate": 0.01}'


@pytest.mark.parametrize(
    ("stage", "old", "new", "lead"),
    [
        ("ids", "row_of = {", f"return np.array({SEARCH}, int)\n    row_of = {{", "quadratic"),
        ("ids", "dtype=np.int64", "dtype=float", "integers"),
        ("start", "(n_items, k)).astype(np.float32)", "(n_items, k))", "float32"),
        ("start", "P = rng.normal(0, 0.05,", "P = rng.normal(0.05, 1,", "standard deviation"),
        ("start", "P = rng.normal(", "P = np.random.normal(", "`rng`"),
        ("start", "rng.normal(0, 0.05, (n_users, k))", "np.ones((n_users, k))", "stay equal"),
        ("shuffle", "ratings[order]", "rng.permutation(ratings)", "parted"),
        ("shuffle", "rng.permutation(len(ratings))", "rng.choice(1000, 1000)", "repeated"),
        ("shuffle", "rng.permutation(len(ratings))", "np.arange(1000)[::-1]", "not mixed"),
        ("epoch", "P[u].copy(), Q[i].copy()", "P[u], Q[i]", "is a view"),
        ("epoch", "P[u].copy(), Q[i].copy()", "P.copy()[u], Q.copy()[i]", "quadratic"),
        ("epoch", "Q[i] += rate * (e * p - reg", "Q[i] += rate * (e * p + reg", "Look at 'Q'."),
        ("predict", DOTS, 'model["P"] @ model["Q"].T)[u, i]', "whole table"),
        ("fit", "copy.deepcopy(model)", "dict(model)", "last epoch's model"),
        ("fit", "error < lowest", "error <= lowest", "only equals"),
        ("fit", "not np.isfinite(squares)", "False", "FloatingPointError"),
        ("fit", "sgd_epoch(u, i, ratings", "sgd_epoch(users, items, ratings", "IndexError"),
        ("cure", "np.sqrt(unit)", "unit", "out by"),
        ("cure", "train[2].std() or 1.0", "train[2].std()", "divide by zero"),
        ("cure", "train[2].std() or 1.0", "20 if train[2].max() > 9 else 1", "out by"),
        ("cure", "train[2].std() or 1.0", "1", "still diverges"),
        ("cure", "train[2].std() or 1.0", "train[2].std() or train[2][0]", "every rating is 0"),
        ("top", "(counts >= least)", COUNT, "quadratic"),
        ("milestone", SETTINGS, '{"k": 0, "reg": 0.003, "rate": 0.005}', "Look for settings"),
        ("milestone", SETTINGS, '{"k": 8, "reg": 0.1, "rate": 0.9}', "diverged"),
        ("milestone", SETTINGS, '{"k": 8.5, "reg": 0.1, "rate": 0.01}', "whole number"),
        ("milestone", SETTINGS, "(8, 0.1, 0.01)", "dictionary"),
    ],
)  # fmt: skip
def test_a_wrong_answer_gets_its_lead(stage, old, new, lead):
    verdict = mark(f"P1-{stage}", edited("P1", old, new))
    assert verdict.status == "failed" and lead in verdict.message, verdict.message


@pytest.mark.parametrize(
    ("body", "lead"),
    [
        (
            "return plain_epoch(users, items, ratings, mu, b_user, b_item, P, Q, reg, rate)",
            "cannot call `plain_epoch`",
        ),
        (
            """squares = dot = 0.0
    for u, i, r in zip(users, items, ratings):
        dot += P[u] @ Q[i]
        e, keep = r - mu - b_user[u] - b_item[i] - dot, 1 - rate * reg
        b_user[u], b_item[i] = keep * b_user[u] + rate * e, keep * b_item[i] + rate * e
        P[u], Q[i] = keep * P[u] + rate * e * Q[i], keep * Q[i] + rate * e * P[u]
        squares += e**2
    return squares""",
            "start from zero",
        ),
    ],
    ids=["borrowed loop", "stale dot product"],
)
def test_a_wrong_compiled_epoch_gets_its_lead(body, lead):
    head = "def sgd_epoch(users, items, ratings, mu, b_user, b_item, P, Q, reg, rate):"
    verdict = mark("P1-numba", run(f"import numba\n@numba.njit\n{head}\n    {body}"))
    assert verdict.status == "failed" and lead in verdict.message, verdict.message

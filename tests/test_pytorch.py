"""Lesson 19 beside PyTorch: the FM that it shows as text, and its own Adam."""

import importlib.util
import re

import numpy as np
import pytest

from fmlearn import reference
from fmlearn.teach import editions
from tests.helpers import missing

(LESSON,) = (path for path in editions.lessons() if path.name.startswith("19-"))
CELLS = editions.read(LESSON).cells


@pytest.fixture
def torch():
    if importlib.util.find_spec("torch") is None:
        missing("PyTorch is not installed")
    return importlib.import_module("torch")


def defined(name, source):
    names = {"np": np}
    exec(source, names)
    return names[name]


def test_the_block_has_the_predictions_and_gradients_of_the_reference(torch):
    prose = "\n".join(cell.source for cell in CELLS if cell.cell_type == "markdown")
    (block,) = re.findall(r"```python\n(import torch\n.*?)```", prose, re.S)
    model, rng = defined("FM", block)(7, 3).double(), np.random.default_rng(0)
    w0, w, V = 0.5, rng.normal(size=7), rng.normal(size=(7, 3))
    state = {"w0": [w0], "w.weight": w[:, None], "V.weight": V}
    model.load_state_dict({name: torch.tensor(value) for name, value in state.items()})

    ids = np.array([[0, 2, 3, 6], [1, 2, 5, 4], [3, 0, 3, 3]])
    x, y = rng.normal(size=ids.shape), rng.normal(size=3)
    x[2, 2:] = 0  # a short row, padded with an id that it also uses
    predictions = model(torch.tensor(ids), torch.tensor(x))
    ((predictions - torch.tensor(y)) ** 2 / 2).sum().backward()

    rows = [np.bincount(columns, values, 7) for columns, values in zip(ids, x)]
    expected = [reference.fm_predict(row, w0, w, V) for row in rows]
    np.testing.assert_allclose(predictions.detach().numpy(), expected)
    gradients = [reference.fm_gradients(row, target, w0, w, V) for row, target in zip(rows, y)]
    for name, parameter in {"w0": model.w0, "w": model.w.weight, "V": model.V.weight}.items():
        np.testing.assert_allclose(
            parameter.grad.squeeze().numpy(), sum(g[name] for g in gradients)
        )


def test_the_lessons_adam_takes_the_steps_of_pytorchs(torch):
    (source,) = (cell.source for cell in CELLS if "def adam(" in cell.source)
    adam, ours, memory = defined("adam", source), np.zeros(3), None
    theirs = torch.zeros(3, dtype=torch.float64, requires_grad=True)
    optimiser = torch.optim.Adam([theirs], lr=0.1)
    for g in np.random.default_rng(0).normal(size=(30, 3)) * [1e-8, 1, 100]:
        direction, memory = adam(g, memory)
        ours -= 0.1 * direction
        theirs.grad = torch.tensor(g)
        optimiser.step()
        np.testing.assert_allclose(ours, theirs.detach().numpy())

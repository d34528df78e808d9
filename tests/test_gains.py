import numpy as np
import pytest
from helpers import rmse

from fmlearn.teach import mean_gain, rmse_gain


def test_the_standard_error_is_the_spread_of_the_gain_over_fresh_samples():
    rng, gains = np.random.default_rng(0), []
    for _ in range(400):
        actual, shared = rng.normal(size=(2, 500))
        before, after = shared + rng.normal(0, 0.4, 500), shared + rng.normal(0, 0.1, 500)
        gains.append(rmse_gain(actual, before, after))
    assert gains[-1].size == pytest.approx(rmse(actual, before) - rmse(actual, after))
    sizes, errors = np.transpose(gains)
    assert errors.mean() == pytest.approx(sizes.std(), rel=0.1)


def test_copies_of_a_rating_are_no_more_evidence_when_clustered():
    ratings = np.random.default_rng(0).normal(size=(3, 200))
    copies = rmse_gain(*ratings.repeat(9, axis=1), by=np.arange(200).repeat(9))
    assert copies == pytest.approx(rmse_gain(*ratings), rel=0.01)


def test_a_gain_reads_as_its_size_and_error():
    gain = mean_gain([0, 1, 2, 3], [1, 1, 3, 3])
    assert repr(gain) == "+0.500 ± 0.289" and gain.is_tie and not gain.is_clear
    assert mean_gain([0, 1, 2], [1, 2, 3.1]).is_clear

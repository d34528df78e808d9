"""The names that `from fmlearn import ...` offers, and where each is defined."""

from fmlearn import reference
from fmlearn.data.encoder import FeatureEncoder
from fmlearn.data.movielens import MovieLens, load_movielens
from fmlearn.data.ratings import ReadError, read_ratings
from fmlearn.data.rows import DataWarning
from fmlearn.data.split import split
from fmlearn.metrics import Popularity, top_n_metrics
from fmlearn.models.base import DivergenceError
from fmlearn.models.bayesian import BayesianFM
from fmlearn.models.fm import FMClassifier, FMRegressor
from fmlearn.models.implicit import ImplicitMF
from fmlearn.models.mf import MF
from fmlearn.models.ranker import FMRanker
from fmlearn.models.svdpp import SVDpp
from fmlearn.reference import check_gradient

__all__ = [
    "MF",
    "BayesianFM",
    "DataWarning",
    "DivergenceError",
    "FMClassifier",
    "FMRanker",
    "FMRegressor",
    "FeatureEncoder",
    "ImplicitMF",
    "MovieLens",
    "Popularity",
    "ReadError",
    "SVDpp",
    "check_gradient",
    "load_movielens",
    "read_ratings",
    "reference",
    "split",
    "top_n_metrics",
]

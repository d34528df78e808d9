"""The names that `from fmlearn.teach import ...` offers, and where each is defined."""

from fmlearn.teach import plots
from fmlearn.teach.controls import choice, log_slider, pick, play, slider
from fmlearn.teach.gains import mean_gain, rmse_gain
from fmlearn.teach.listings import side_by_side
from fmlearn.teach.my_ratings import saved_ratings
from fmlearn.teach.practice import check, hint, solution
from fmlearn.teach.sliders import explore, in_stages
from fmlearn.teach.tally import progress
from fmlearn.teach.workbook import fresh

__all__ = [
    "check",
    "choice",
    "explore",
    "fresh",
    "hint",
    "in_stages",
    "log_slider",
    "mean_gain",
    "pick",
    "play",
    "plots",
    "progress",
    "rmse_gain",
    "saved_ratings",
    "side_by_side",
    "slider",
    "solution",
]

"""The names that `from fmlearn.teach import ...` offers, and where each is defined."""

from fmlearn.teach import plots
from fmlearn.teach.practice import check, hint, solution
from fmlearn.teach.sliders import choice, explore, log_slider, slider

__all__ = ["check", "choice", "explore", "hint", "log_slider", "plots", "slider", "solution"]

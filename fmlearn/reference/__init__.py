"""The papers' equations as plain loops: slow, plainly right, and the yardstick for the models.

Nothing here changes its arguments. Gradients and steps come back as dictionaries keyed by
parameter name, so that `mf_loss(r, **mf_sgd_step(r, ...))` and the gradient checker both work.
"""

from fmlearn.reference.als import als_step, implicit_loss, implicit_step
from fmlearn.reference.fm import (
    dway_predict,
    fm_gradients,
    fm_loss,
    fm_predict,
    fm_sgd_step,
    hinge_loss,
    logit_loss,
)
from fmlearn.reference.gibbs import fm_conditional
from fmlearn.reference.gradient_check import check_gradient, numerical_gradient
from fmlearn.reference.mf import mf_gradients, mf_loss, mf_predict, mf_sgd_step
from fmlearn.reference.svdpp import svdpp_gradients, svdpp_loss, svdpp_predict

__all__ = [
    "als_step",
    "check_gradient",
    "dway_predict",
    "fm_conditional",
    "fm_gradients",
    "fm_loss",
    "fm_predict",
    "fm_sgd_step",
    "hinge_loss",
    "implicit_loss",
    "implicit_step",
    "logit_loss",
    "mf_gradients",
    "mf_loss",
    "mf_predict",
    "mf_sgd_step",
    "numerical_gradient",
    "svdpp_gradients",
    "svdpp_loss",
    "svdpp_predict",
]

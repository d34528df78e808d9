"""Checks on the settings that a caller gives, so that a bad one is named before any work."""

import math
from collections.abc import Callable, Mapping
from numbers import Integral, Real
from typing import Any, NamedTuple

from sklearn.base import BaseEstimator

from fmlearn.data.encoder import FeatureEncoder


class Rule(NamedTuple):
    wording: str
    allows: Callable[[Any], bool]


def whole(least: int) -> Rule:
    return Rule(
        f"a whole number, {least} or more", lambda v: isinstance(v, Integral) and int(v) >= least
    )


def number(wording: str, allows: Callable[[Any], bool]) -> Rule:
    return Rule(wording, lambda v: isinstance(v, Real) and math.isfinite(v) and allows(v))


def one_of(*options: object) -> Rule:
    return Rule(" or ".join(map(repr, options)), lambda value: value in options)


POSITIVE = number("a number above 0", lambda value: value > 0)
NOT_NEGATIVE = number("a number, 0 or more", lambda value: value >= 0)
SWITCH = one_of(True, False)

# The settings that mean the same in every model that has them.
COMMON = {
    "k": whole(0),
    "reg": NOT_NEGATIVE,
    "prior": NOT_NEGATIVE,
    "learning_rate": POSITIVE,
    "n_epochs": whole(1),
    "cg_steps": whole(1),
    "init_scale": NOT_NEGATIVE,
    "standardize": SWITCH,
    "early_stopping": SWITCH,
    "validation_fraction": number("a fraction between 0 and 1", lambda value: 0 < value < 1),
    "patience": whole(1),
    "encoder": Rule("a FeatureEncoder", lambda value: isinstance(value, FeatureEncoder)),
}


def require(name: str, value: object, rule: Rule) -> None:
    if not rule.allows(value):
        raise ValueError(f"{name} must be {rule.wording}, got {value!r}.")


def check_settings(model: BaseEstimator, own_rules: Mapping[str, Rule]) -> None:
    """A setting whose default is None may also be None."""
    rules = {**COMMON, **own_rules}
    for name, value in model.get_params(deep=False).items():
        if name in rules and not (value is None and getattr(type(model), name) is None):
            require(name, value, rules[name])

"""The models. Each has a file that reads the same way: the equation, its loop, the estimator.

Start with `mf` and `fm`. `base` has the `fit` that calls their loops once an epoch, `defaults`
chooses the settings that you leave out, `recommend` makes the lists, and `loops` has what compiled
code needs around it.
"""

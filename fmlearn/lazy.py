"""Importing a package's contents on first use.

Jupyter's server imports fmlearn for its save hook. It should not pay for numba and pandas.
"""

import importlib.util
from typing import Any


def attribute(package: str, name: str) -> Any:
    """A module of the package, or else a name from its `public` module."""
    if name.isidentifier() and importlib.util.find_spec(f"{package}.{name}"):
        return importlib.import_module(f"{package}.{name}")
    if name == "__all__" or (not name.startswith("_") and name in attribute(package, "__all__")):
        return getattr(importlib.import_module(f"{package}.public"), name)
    raise AttributeError(f"module {package!r} has no attribute {name!r}")

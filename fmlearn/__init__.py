"""Matrix factorization and factorization machines, small enough to read. See public.py."""

from typing import TYPE_CHECKING

from fmlearn import lazy

if TYPE_CHECKING:
    from fmlearn.public import *  # noqa: F403
else:

    def __getattr__(name: str) -> object:
        return lazy.attribute(__name__, name)

    def __dir__() -> list[str]:
        return lazy.attribute(__name__, "__all__")

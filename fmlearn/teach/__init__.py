"""What the lessons use: sliders, plots and exercises. public.py lists the names."""

from typing import TYPE_CHECKING

from fmlearn import lazy

if TYPE_CHECKING:
    from fmlearn.teach.public import *  # noqa: F403
else:

    def __getattr__(name: str) -> object:
        return lazy.attribute(__name__, name)

    def __dir__() -> list[str]:
        return lazy.attribute(__name__, "__all__")

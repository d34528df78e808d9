"""Fetching a MovieLens edition from GroupLens, once."""

import os
from pathlib import Path

SITE = "https://files.grouplens.org/datasets/movielens/"
SHA256 = {
    "ml-100k": "50d2a982c66986937beb9ffb3aa76efe955bf3d5c6b761f4e3a7cd717c6a3229",
    "ml-1m": "a6898adb50b9ca05aa231689da44c217cb524e7ebd39d264c56e2832f2c54e20",
    "ml-10m": "813c411ccb6122564edfe752e7f80c4dcc5aa25fa94c93622f6877a7ba252862",
    "ml-latest-small": "696d65a3dfceac7c45750ad32df2c259311949efec81f0f144fdfb91ebc9e436",
    "ml-25m": "8b21cfb7eb1706b4ec0aac894368d90acf26ebdfb6aced3ebd4ad5bd1eb9c6aa",
    "ml-32m": "e4a68655d7386b8f95f2f2424b2ff975dfdd15ffd59e0d864a14dca43e99d6ee",
}


class NotFound(FileNotFoundError):
    """The data are not at hand. The message says what to do, and a traceback would bury it."""

    def _render_traceback_(self) -> list[str]:  # IPython shows these lines in its place
        return [f"MovieLens was not found. {self}"]


def fetch(edition: str) -> Path:
    """The path of an edition's zip. It enters the cache only when whole and checked."""
    import pooch  # slow to import, and only a download needs it

    cache = Path(os.environ.get("FMLEARN_CACHE") or pooch.os_cache("fmlearn")).expanduser()
    name = f"{edition}.zip"
    downloader = pooch.HTTPDownloader(progressbar=True, chunk_size=2**16, timeout=30)
    by_hand = (
        f"Fetch {SITE}{name} yourself and put it in {Path.cwd()}, "
        f"or give load_movielens the path of the zip."
    )
    try:
        return Path(pooch.retrieve(SITE + name, SHA256[edition], name, cache, None, downloader))
    except ValueError as error:
        raise NotFound(
            f"The download of {name} has the wrong checksum and was discarded: it was damaged on "
            f"the way, or GroupLens has replaced the file. {by_hand}"
        ) from error
    except OSError as error:
        raise NotFound(
            f"Could not download {name} into {cache}. This computer may be offline, or the site "
            f"down or its certificate expired. {by_hand}\nThe cause: {error}"
        ) from None

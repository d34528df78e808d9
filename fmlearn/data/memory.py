"""Refusing a job that cannot fit, before the operating system ends the kernel for it."""

import functools

import psutil


@functools.cache
def total() -> int:
    return psutil.virtual_memory().total


def require(n_bytes: float, job: str, cure: str) -> None:
    if n_bytes > total():
        raise MemoryError(
            f"{job} would need about {n_bytes / 1e9:,.0f} GB of memory, and this machine has "
            f"{total() / 1e9:,.0f} GB. {cure}."
        )

"""Views are independent for most of the work, so they share out the cores.

NumPy, OpenCV, OpenImageIO and our Numba kernels all release the interpreter lock.
"""

from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar

import numba

Result = TypeVar("Result")


def each(function: Callable[..., Result], *arguments: Iterable[Any]) -> list[Result]:
    """`list(map(function, *arguments))`, on every core that the process may use."""
    pool = ThreadPoolExecutor(numba.config.NUMBA_NUM_THREADS)
    try:
        return list(pool.map(function, *arguments))
    finally:
        pool.shutdown(cancel_futures=True)

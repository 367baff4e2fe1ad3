"""BLAS with one thread. With more, it adds in another order, and its idle threads spin on a busy machine."""

from contextlib import AbstractContextManager

import scipy.linalg  # noqa: F401  # Its BLAS must be loaded before it can be limited.
from threadpoolctl import threadpool_limits


def one_blas_thread() -> AbstractContextManager[object]:
    return threadpool_limits(1, user_api="blas")

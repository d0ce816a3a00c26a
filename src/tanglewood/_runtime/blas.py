"""Keeping BLAS from starting its own threads beside ours."""

import contextlib
import functools
import threading
from collections.abc import Iterator
from typing import Any

_TURN = threading.Lock()  # the limit is the whole process's, so each caller must restore it in turn


@functools.cache
def _libraries() -> Any:
    import threadpoolctl

    return threadpoolctl.ThreadpoolController().select(user_api="blas")


@contextlib.contextmanager
def one_blas_thread() -> Iterator[None]:
    """OpenBLAS's threads spin after a call, which took 50 ms from the kernels that came next."""
    with _TURN, _libraries().limit(limits=1):
        yield

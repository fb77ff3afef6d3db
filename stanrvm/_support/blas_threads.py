"""The limit of BLAS to one thread, which overlapping fits hold together."""

from functools import cache

from threadpoolctl import ThreadpoolController

from .shared_context import SharedContext


@cache
def _libraries() -> ThreadpoolController:
    """Found once, since the search takes longer than a small fit."""
    return ThreadpoolController()


#: BLAS rounds differently with each number of threads, and NUTS amplifies the last bit.
ONE_BLAS_THREAD = SharedContext(lambda: _libraries().limit(limits=1, user_api="blas"))

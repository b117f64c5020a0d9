"""Fitting on one thread, so that a result is the same on any number of cores."""

from threadpoolctl import threadpool_limits

from wakeline.collector import without_collection


def single_threaded() -> threadpool_limits:
    """Sums that are split among threads round differently for each number of them."""
    with without_collection():
        import sklearn.cluster  # noqa: F401  # only libraries that are loaded can be limited

    return threadpool_limits(1)

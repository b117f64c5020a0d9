import pytest


@pytest.fixture
def configure(spark):
    """Set session options for one test."""
    before = {}

    def configure(options):
        for name, value in options.items():
            before.setdefault(name, spark.conf.get(name))
            spark.conf.set(name, value)

    yield configure
    for name, value in before.items():
        spark.conf.set(name, value)

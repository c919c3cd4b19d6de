import pytest
from hypothesis import settings

from gputune.engine.gpus import visible_gpus

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


def pytest_collection_modifyitems(items):
    count, why = visible_gpus()
    for item in items:
        if not count and item.get_closest_marker("gpu"):
            item.add_marker(pytest.mark.skip(reason=why))

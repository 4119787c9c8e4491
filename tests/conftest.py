import pytest

from meshflow_addon.engine import Engine


@pytest.fixture(scope="session")
def engine():
    return Engine.load(device="cpu")

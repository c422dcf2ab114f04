import pytest

from scenario.machine import Machine


@pytest.fixture
def machine():
    with Machine() as running:
        yield running

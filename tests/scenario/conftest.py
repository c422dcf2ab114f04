import pytest

from machine import Machine


@pytest.fixture
def machine():
    with Machine() as running:
        yield running

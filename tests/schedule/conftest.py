import pytest

from tests.clock import FakeClock


@pytest.fixture
def clock(fresh):
    """Noon on a Monday, with the gateway not yet started."""
    return FakeClock(fresh, "2030-03-25T12:00+00:00")

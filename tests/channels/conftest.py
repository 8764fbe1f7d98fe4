from contextlib import ExitStack

import pytest

from tests.fakes.platforms import connect


@pytest.fixture
def join(fresh):
    """Starts a fake platform, and connects the gateway to it."""
    platforms = []

    def join(kind, **settings):
        platforms.append(stack.enter_context(kind()))
        return connect(fresh, platforms[-1], **settings)

    with ExitStack() as stack:
        yield join
        fresh.close()
    assert [rule for platform in platforms for rule in platform.violations] == []

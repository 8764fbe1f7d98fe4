import pytest

from tests.fakes.pigeon import PigeonPlatform


@pytest.fixture
def platform():
    with PigeonPlatform() as platform:
        yield platform


@pytest.fixture
def console(fresh, open_page):
    """Opens the console, signed in, at a place such as "/chat/main". Starts the gateway if it has to."""

    def console(place="/", **options):
        gateway = fresh if fresh.process else fresh.start()
        page = open_page(gateway.url + gateway.post("/api/signin")["path"], **options)
        page.goto(f"{gateway.url}/#{place}")
        return page

    return console

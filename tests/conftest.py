import pytest
from hypothesis import settings

from tests.fakes.model import ScriptedModel
from tests.harness import Gateway

pytest_plugins = ["tests.browser"]

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def scratch_home(tmp_path, monkeypatch):
    monkeypatch.setenv("MUDBUG_HOME", str(tmp_path / "home"))


@pytest.fixture
def model():
    with ScriptedModel() as model:
        yield model
    assert model.rejections == []


@pytest.fixture
def fresh(tmp_path, model):
    """A home that points at the scripted model, with its gateway not yet started."""
    gateway = Gateway(tmp_path, model)
    yield gateway
    gateway.close()
    assert "Traceback" not in gateway.log.read_text(), gateway.log.read_text()


@pytest.fixture
def gateway(fresh):
    return fresh.start()

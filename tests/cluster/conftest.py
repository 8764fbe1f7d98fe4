from contextlib import closing

import pytest

from tests.cluster.servers import Cluster, PostgreSQL, Redis


@pytest.fixture(scope="session")
def postgres():
    with PostgreSQL() as server:
        yield server


@pytest.fixture
def redis():
    with Redis() as server:
        yield server


@pytest.fixture
def cluster(tmp_path, model, postgres, redis):
    with closing(Cluster(tmp_path, model, postgres, redis)) as cluster:
        yield cluster

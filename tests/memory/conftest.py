import pytest


@pytest.fixture
def fresh(fresh):
    return fresh.configure(memory={"embedding_model": "none"})


@pytest.fixture
def write(fresh):
    def write(path, text):
        file = fresh.workspace / path
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(text.encode() if isinstance(text, str) else text)
        return file

    return write


@pytest.fixture
def search(fresh):
    def search(query, **options):
        return [hit["text"] for hit in fresh.get("/api/memory/search", q=query, **options)["results"]]

    return search

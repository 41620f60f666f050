import pytest

from tests.core_server.planner import Clock, Planner


@pytest.fixture
def clock(monkeypatch):
    return Clock(monkeypatch)


@pytest.fixture
def planner(library, monkeypatch):
    return Planner(library, monkeypatch)


@pytest.fixture
def any_planner(any_library, monkeypatch):
    return Planner(any_library, monkeypatch)

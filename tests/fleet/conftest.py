import pytest

from harness.clickhouse import clickhouse_servers


@pytest.fixture(autouse=True)
def no_proxy(monkeypatch):
    monkeypatch.setenv("no_proxy", "*")


@pytest.fixture(scope="module")
def running_server():
    with clickhouse_servers(1) as (server,):
        yield server


@pytest.fixture
def server(running_server):
    running_server.sql("DROP DATABASE IF EXISTS cpc")
    running_server.create_tables()
    return running_server

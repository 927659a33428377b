import pytest

from gate.workspace import Workspace


@pytest.fixture
def workspace(main):
    with Workspace(main.root) as workspace:
        workspace.ledger.execute("PRAGMA synchronous = OFF")
        yield workspace

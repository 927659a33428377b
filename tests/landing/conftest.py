import pytest

from tests.landing.team import FILES, registry


@pytest.fixture
def team(project):
    """Makes a primary checkout whose `origin`, a bare repository, keeps a log of its tips."""

    def make(*, init=(), **options):
        repo = project(registry(**options), FILES, init=init)
        repo.origin = repo.with_remote()
        repo.origin.git("config", "core.logAllRefUpdates", "true")
        return repo

    return make


@pytest.fixture
def main(team):
    """Its registry names the remote."""
    return team()


@pytest.fixture
def solo(project):
    """It has no remote."""
    return project(registry(remote=False), FILES)

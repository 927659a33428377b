from tests.tasks.conftest import main, programs

__all__ = ["main", "programs"]

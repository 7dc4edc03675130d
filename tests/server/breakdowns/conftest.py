from tests.server.experiments.conftest import run

__all__ = ["run"]

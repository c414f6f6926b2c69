from tests.server.conftest import connect, gate, serve

__all__ = ["connect", "gate", "serve"]

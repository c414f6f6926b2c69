from tests.server.conftest import gate, serve

__all__ = ["gate", "serve"]

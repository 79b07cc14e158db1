"""The recognizer as a ZeroMQ service, a client for its events and commands, and a sender for its frames."""

import lazy_loader

# Names load on first use, since the service needs Numba and a client does not. __init__.pyi lists them.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)

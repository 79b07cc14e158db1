"""Postures, clusters, descriptions and the model file. Nothing here opens a socket."""

import lazy_loader

# Names load on first use, since a client wants the events without Numba. __init__.pyi lists them.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)

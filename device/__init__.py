"""Where skeletons come from. Files, sensors and the synthetic generator all yield the same frames."""

import lazy_loader

# Names load on first use, since the models need the skeleton and no reader. __init__.pyi lists them.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)

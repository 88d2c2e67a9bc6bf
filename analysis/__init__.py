"""Reads stored studies and never loads a model."""

import lazy_loader

# The names in __init__.pyi are imported on first use, so that
# reading a study does not wait for matplotlib.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)

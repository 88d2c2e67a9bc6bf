"""Choose a few-shot prompt's example order, template and label words without a dev set."""

import lazy_loader

# The names in __init__.pyi are imported on first use, so that
# the command line starts at once.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)

"""Regression on tables, with error bars that can be trusted."""

import lazy_loader

from errband.core.version import __version__ as __version__

# The names of `__init__.pyi` are imported on first use, since scikit-learn and Numba take seconds.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)

"""The public measured data sets. Names load on first use, so vibration data needs no image code."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)

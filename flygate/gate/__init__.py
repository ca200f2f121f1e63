"""The decision, client records and lessons.

Other packages use `options` and the names in `__init__.pyi`. Only the lab goes deeper. Each name is imported on first
use, so that `flygate --help` does not wait for numba.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)

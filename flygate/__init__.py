"""Keep scanners off a website and let readers in.

The names are in `__init__.pyi`. Each is imported on first use, so that `flygate --help` does not wait for numba.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)

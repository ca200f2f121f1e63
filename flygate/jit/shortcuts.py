"""Two uses of numba's internals, for a quicker start. Nothing needs them, and only tested versions get them."""

from typing import Any

from numba.core.caching import FunctionCache
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler
from numba.core.runtime import rtsys


class StepCompiler(Compiler):  # type: ignore[misc]
    """A step is optimised where it is linked in. numba would do that, and make machine code, at every level.

    Without this the first start takes about twice the CPU time.
    """

    def __init__(self, typing: Any, target: Any, _: None, *rest: Any) -> None:
        super().__init__(typing, target, _StepLibrary(target.codegen(), "step"), *rest)


class _StepLibrary(JITCodeLibrary):  # type: ignore[misc]
    def _skip(self, *_: object) -> None:
        pass

    _optimize_final_module = set_env = _skip
    codegen = property(lambda self: self)

    def _finalize_final_module(self) -> None:
        self._finalized = True


def load_quickly(dispatcher: Any) -> None:
    """numba readies its whole compiler before it looks in its cache.

    Without this a later start takes 1.6 times the CPU time: 0.77 s, not 0.48.
    """
    dispatcher._cache = _QuickCache(dispatcher.py_func)


class _QuickCache(FunctionCache):  # type: ignore[misc]
    def load_overload(self, signature: Any, context: Any) -> Any:
        rtsys.initialize(context)
        return self._load_overload(signature, context)

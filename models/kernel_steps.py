"""Keeps Numba from optimising a kernel's step by itself, and from making machine code of it, which nothing would run.

A step is only ever inlined, so that work would be done again for each step that calls it, and once more for the kernel.
Numba has no public way to skip it, so this leans on its classes; tests/models/test_kernels.py shows whether they fit.
"""

from typing import Any

from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler


class _StepLibrary(JITCodeLibrary):
    """It holds a step's LLVM code, for kernels to link with."""

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalized = True

    @property
    def codegen(self) -> Any:
        return self

    def set_env(self, name: str, environment: object) -> None:
        """Numba would write its address into the machine code."""


class StepCompiler(Compiler):
    def __init__(self, typingctx: Any, targetctx: Any, library: Any, *arguments: Any) -> None:
        super().__init__(typingctx, targetctx, _StepLibrary(targetctx.codegen(), "step"), *arguments)

"""Loads the widest SIMD build of the core that this processor runs."""

import importlib
import importlib.util
import os
from typing import TYPE_CHECKING

from growelm._core._cpu import SIMD_LEVEL

__all__ = ["BUILD", "RUNNABLE_BUILDS", "core"]

RUNNABLE_BUILDS = tuple(
    build
    for build in ("baseline", "avx2", "avx512")[: SIMD_LEVEL + 1]
    if importlib.util.find_spec(f"growelm._core._{build}")
)
BUILD = os.environ.get("GROWELM_SIMD") or RUNNABLE_BUILDS[-1]
if BUILD not in RUNNABLE_BUILDS:
    raise ImportError(
        f"GROWELM_SIMD={BUILD!r} is not a build that this processor can run. "
        f"Choose from {', '.join(RUNNABLE_BUILDS)}, or leave it unset."
    )

if TYPE_CHECKING:
    from growelm._core import _baseline as core
else:
    core = importlib.import_module(f"growelm._core._{BUILD}")

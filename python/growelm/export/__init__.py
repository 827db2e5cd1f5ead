"""A fitted model as ONNX or as C, to run where growelm is not installed."""

from growelm.export._c import to_c
from growelm.export._onnx import to_onnx
from growelm.export._precision import PrecisionWarning
from growelm.export._skl2onnx import register_when_imported as _register_when_imported

__all__ = ["PrecisionWarning", "to_c", "to_onnx"]

_register_when_imported()

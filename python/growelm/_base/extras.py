"""Optional dependencies."""

import importlib
import sys


def require(module: str, extra: str) -> None:
    """Import `module`, or say which extra brings it."""
    try:
        importlib.import_module(module)
    except ModuleNotFoundError as error:
        raise ModuleNotFoundError(
            f"This needs {module}, which is in the '{extra}' extra: pip install 'growelm[{extra}]'",
            name=error.name,
        ) from error


def is_instance(value: object, module: str, name: str) -> bool:
    """`isinstance` for an optional library, which need not be imported to say no."""
    return isinstance(value, getattr(sys.modules.get(module), name, ()))

"""Optional dependencies."""

import importlib


def require(module: str, extra: str) -> None:
    """Import `module`, or say which extra brings it."""
    try:
        importlib.import_module(module)
    except ModuleNotFoundError as error:
        raise ModuleNotFoundError(
            f"This needs {module}, which is in the '{extra}' extra: pip install 'growelm[{extra}]'",
            name=error.name,
        ) from error

"""Optional dependencies."""

from importlib import import_module
from typing import Any


def require_extra(module: str, extra: str) -> Any:
    """Import a module, or say how to install the extra that brings it."""
    try:
        return import_module(module)
    except ModuleNotFoundError as error:
        raise ImportError(
            f'this needs {module}. In your clone of bbw-gym, run: pip install ".[{extra}]"'
        ) from error

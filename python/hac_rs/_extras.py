"""Imports of the optional dependencies."""

import importlib
from types import ModuleType


def require(module: str, extra: str) -> ModuleType:
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise ImportError(
            f'this feature needs {module.partition(".")[0]}. Install it with: pip install "hac-rs[{extra}]"'
        ) from error

"""Imports of the optional dependencies."""

import importlib
from types import ModuleType


def require(module: str, extra: str) -> ModuleType:
    try:
        return importlib.import_module(module)
    except ImportError as error:
        package = module.partition(".")[0]
        raise ImportError(
            f'this feature needs {package}. Install it with: pip install "hac-rs[{extra}]"'
        ) from error

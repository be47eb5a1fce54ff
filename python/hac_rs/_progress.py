"""The ``progress`` option."""

import importlib.util
import sys
import time
from collections.abc import Mapping
from typing import Any

from ._extras import require
from ._options import Resources, resources

_DELAY_SECONDS = 2.0


def _is_watched() -> bool:
    is_terminal = getattr(sys.stderr, "isatty", bool)()
    in_notebook = type(sys.stderr).__module__.startswith("ipykernel")
    return (is_terminal or in_notebook) and importlib.util.find_spec("tqdm") is not None


class Reporting:
    """Gives a call its resources, and closes its progress bar however the call ends."""

    __slots__ = ("_bar", "_due", "_is_wanted", "_options")

    def __init__(self, options: Mapping[str, Any]) -> None:
        self._options = options
        self._bar: Any = None
        self._is_wanted = False
        self._due = time.monotonic() + _DELAY_SECONDS

    def __enter__(self) -> Resources:
        if not self._options:
            return Resources(None, None, self._show)
        progress = self._options.get("progress")
        if callable(progress):
            return resources(self._options, progress)
        if progress not in (None, True, False):
            raise TypeError(f"progress must be None, True, False or a function, not {progress!r}.")
        if progress:
            require("tqdm", "progress")
            self._is_wanted, self._due = True, 0.0
        return resources(self._options, self._show if progress or progress is None else None)

    def _show(self, done: int, total: int) -> None:
        if self._bar is None:
            if time.monotonic() < self._due or not (self._is_wanted or _is_watched()):
                return
            self._bar = require("tqdm.auto", "progress").tqdm(total=total, leave=self._is_wanted)
        self._bar.total = total
        self._bar.update(done - self._bar.n)

    def __exit__(self, *_: object) -> None:
        if self._bar is not None:
            self._bar.close()

"""Keeps Python's garbage collector away from the objects that importing torch makes.

They are many and never garbage, and each search through them stops every thread for 0.15 s.
"""

import gc
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def lasting_objects() -> Iterator[None]:
    """Nothing that exists at the end is searched again, until `gc.unfreeze` is called."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        if was_enabled:
            gc.enable()

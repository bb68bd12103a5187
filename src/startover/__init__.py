"""Generalized category discovery: sort images into known classes, and discover new ones.

The names here are loaded when they are first used, so that importing the package is quick.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from startover.errors import UserError
    from startover.library.embedding import embed
    from startover.library.estimator import Discover
    from startover.library.model import load
    from startover.library.selecting import ask, select
    from startover.library.sources import read_boxes

__all__ = ["Discover", "UserError", "ask", "embed", "load", "read_boxes", "select"]
_HOMES = {
    "Discover": "library.estimator",
    "UserError": "errors",
    "ask": "library.selecting",
    "embed": "library.embedding",
    "load": "library.model",
    "read_boxes": "library.sources",
    "select": "library.selecting",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'startover' has no attribute '{name}'")
    return getattr(import_module(f"startover.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__

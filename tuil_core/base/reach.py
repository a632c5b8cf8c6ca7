"""Looks inside a user's environment or expert, at the objects that its code can reach."""

import hashlib
import sys
from collections import deque
from collections.abc import Iterable, Iterator
from functools import partial
from itertools import islice
from types import BuiltinMethodType, CodeType, FunctionType, MethodType, ModuleType, SimpleNamespace
from typing import Any

import numpy as np

_LIBRARIES = {*sys.stdlib_module_names, "gymnasium", "numpy", "pandas", "scipy", "sklearn", "torch", "tuil_core"}
_MOST_OBJECTS = 20_000
_PLAIN = (bool, int, float, str, bytes, np.generic)


def _package(code: type | FunctionType) -> str:
    return str(code.__module__).partition(".")[0]


def is_user_code(item: Any) -> bool:
    return isinstance(item, type | FunctionType) and _package(item) not in _LIBRARIES


def reachable(*roots: Any) -> Iterator[Any]:
    """Attributes, items, closures, and the globals that the user's functions name. The nearest come first."""
    seen, waiting = dict[int, Any](), deque(roots)
    while waiting and len(seen) < _MOST_OBJECTS:
        if isinstance(item := waiting.popleft(), _PLAIN):
            yield item
        elif id(item) not in seen:
            seen[id(item)] = item
            yield item
            waiting.extend(islice(_held_by(item), _MOST_OBJECTS))


def contents_digest(*roots: Any) -> str:
    """A hash of the numbers, words and arrays within reach."""
    digest = hashlib.sha256()
    for item in reachable(*roots):
        if isinstance(item, np.ndarray):
            digest.update(repr(item.tolist()).encode() if item.dtype.hasobject else item.tobytes())
        elif isinstance(item, _PLAIN):
            digest.update(repr(item).encode())
        elif isinstance(item, set | frozenset | dict):
            digest.update(repr(sorted(repr(key) for key in item if isinstance(key, (*_PLAIN, tuple)))).encode())
    return digest.hexdigest()


def _held_by(item: Any) -> Iterable[Any]:
    match item:
        case dict():
            return list(item.values())
        case list() | tuple() | deque():
            return item
        case FunctionType():
            return _used_by(item)
        case MethodType():
            return item.__self__, item.__func__
        case BuiltinMethodType():
            return (item.__self__,)
        case partial():
            return item.func, item.args, item.keywords
        case property():
            return item.fget, item.fset
        case staticmethod() | classmethod():
            return (item.__func__,)
        case type():
            return [value for kind in item.__mro__ if is_user_code(kind) for value in vars(kind).values()]
    if _package(type(item)) in sys.stdlib_module_names and not isinstance(item, SimpleNamespace):
        return ()
    made_on_first_use = [item.np_random] if isinstance(getattr(type(item), "np_random", None), property) else []
    return *made_on_first_use, *getattr(item, "__dict__", {}).values(), type(item)


def _used_by(function: FunctionType) -> Iterator[Any]:
    for cell in function.__closure__ or ():
        try:
            yield cell.cell_contents
        except ValueError:  # not assigned yet
            continue
    yield from (function.__defaults__, function.__kwdefaults__, vars(function))
    if is_user_code(function):
        names = list(_names(function.__code__))
        for value in (function.__globals__.get(name) for name in names):
            ours = isinstance(value, ModuleType) and value.__name__.partition(".")[0] not in _LIBRARIES
            yield from (vars(value).get(name) for name in names) if ours else (value,)


def _names(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    for inner in code.co_consts:
        if isinstance(inner, CodeType):
            yield from _names(inner)

"""Sending a class or an object that was passed from Python to the environment's process."""

import inspect
import sys
from contextlib import suppress
from typing import Any, get_type_hints

from ...schemas.base import KeyProblem


def pickle_by_value(target: Any) -> bytes:
    """With the globals that it reads as they are now, which importing its module again would not give."""
    import cloudpickle

    definition = target if inspect.isclass(target) or inspect.isfunction(target) else type(target)
    for _, method in inspect.getmembers(definition, inspect.isfunction):
        with suppress(NameError):  # only a tool needs its types, and then loading it says which is missing
            method.__annotations__ = get_type_hints(method, include_extras=True)  # as text, they would lose their names
    module = inspect.getmodule(definition) or sys.modules["__main__"]
    cloudpickle.register_pickle_by_value(module)
    try:
        return cloudpickle.dumps(target)
    except Exception as error:
        fix = 'Pass a class that makes such things in its __init__, or name it as "module:Class"'
        raise KeyProblem((), f"it cannot be copied to each episode's process ({error}). {fix}.") from None
    finally:
        cloudpickle.unregister_pickle_by_value(module)

"""Explainers and models by name: `lime`, `file.py:function`, `package.module:function`."""

import importlib
import inspect
import json
import os
import sys
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cache, partial, reduce
from pathlib import Path
from types import ModuleType
from typing import Any, Self

from faithprop import explainers
from faithprop.cases.query import Explainer
from faithprop.errors import UsageError, unknown
from faithprop.models import Model
from faithprop.models.base import as_model
from faithprop.models.trees import files

_PICKLES = (".pkl", ".pickle", ".joblib")
# skops trusts scikit-learn's estimators, but not these parts of them, which hold only data.
# Trees are left out on purpose: a forged one can crash the process that predicts with it.
_PLAIN_DATA_TYPES = {
    "numpy.dtype",
    "sklearn.neural_network._stochastic_optimizers.AdamOptimizer",
    "sklearn.neural_network._stochastic_optimizers.SGDOptimizer",
}


@dataclass(frozen=True)
class Target:
    """How to find an explainer again in another process."""

    name: str
    options: Mapping[str, Any] = field(default_factory=dict)

    @property
    def built_in(self) -> bool:
        return ":" not in self.name and not self.name.endswith(".py")

    def load(self, root: Path = Path()) -> Explainer:
        if self.built_in:
            if self.name not in explainers.__all__:
                error = unknown("target", self.name, explainers.__all__)
                raise UsageError(f"{error} Or give file.py:function or package.module:function.")
            explainer: Explainer = getattr(explainers, self.name)
        else:
            explainer = load_object(self.name, root)
        if not callable(explainer):
            raise UsageError(f"{self.name} is a {type(explainer).__name__}, not a function")
        if not self.options:
            return explainer
        parameters = inspect.signature(explainer).parameters
        if not any(each.kind is each.VAR_KEYWORD for each in parameters.values()):
            for option in self.options.keys() - parameters.keys():
                raise unknown(f"option of {self.name}", option, list(parameters)[1:])
        return partial(explainer, **self.options)

    @classmethod
    def of(cls, explainer: Explainer) -> Self | None:
        """None for a lambda, a nested function, or options that JSON cannot hold."""
        function, options = explainer, {}
        if isinstance(explainer, partial) and not explainer.args:
            function, options = explainer.func, explainer.keywords
        name = getattr(function, "__qualname__", "<anonymous>")
        try:
            json.dumps(options, allow_nan=False)
        except (TypeError, ValueError):
            return None
        if getattr(explainers, name, None) is function:
            return cls(name, options)
        # A decorator's wrapper has the function's name, but lives in the decorator's file.
        written = inspect.unwrap(function)
        if "<" in name or not inspect.isfunction(written):
            return None
        source = Path(written.__code__.co_filename).resolve()
        if written.__globals__.get(name) is not function or not source.is_file():
            return None
        in_package = (source.parent / "__init__.py").exists()
        return cls(
            f"{function.__module__ if in_package else os.path.relpath(source)}:{name}", options
        )


def named_object(setting: str, value: Any, root: Path = Path()) -> Any:
    """A reference is named as any explainer is. Suites and strategies also have plain names."""
    if not isinstance(value, str):
        return value
    if setting == "reference":
        return Target(value).load(root)
    return load_object(value, root) if ":" in value else value


def load_object(target: str, root: Path = Path()) -> Any:
    """What `file.py:name` or `package.module:name` refers to, looking from the folder `root`."""
    location, colon, name = target.rpartition(":")
    if not (location and colon and name):
        raise UsageError(f"{target!r} must be written file.py:name or package.module:name")
    path = (root / location).resolve()
    is_file = location.endswith(".py")
    if is_file and not path.is_file():
        raise UsageError(f"there is no file {location}")
    folder = str(path.parent if is_file else root.resolve())
    if folder not in sys.path:
        sys.path.insert(0, folder)
    try:
        module = (
            _run_file(path, path.read_bytes()) if is_file else importlib.import_module(location)
        )
    except (Exception, SystemExit) as error:
        raise UsageError(f"importing {location} raised {type(error).__name__}: {error}") from error
    try:
        return reduce(getattr, name.split("."), module)
    except AttributeError:
        public = [each for each in vars(module) if not each.startswith("_")]
        raise unknown(f"name in {location}", name, public) from None


@cache
def _run_file(path: Path, source: bytes) -> ModuleType:
    """The module is not left in `sys.modules`, so that workers are sent its functions whole."""
    module = ModuleType(f"faithprop_target_{path.stem}")
    module.__file__ = str(path)
    sys.modules[module.__name__] = module
    try:
        exec(compile(source, path, "exec", dont_inherit=True), vars(module))
    finally:
        del sys.modules[module.__name__]
    return module


def load_model(target: str, root: Path = Path(), *, allow_pickle: bool = False) -> Model:
    """From `file.py:name`, a tree library's own file, a skops file, or if allowed, a pickle."""
    path = root / target
    if ":" in target and not path.is_file() and path.suffix.lower() not in (".skops", *_PICKLES):
        return as_model(load_object(target, root))
    if not path.is_file():
        raise UsageError(f"there is no file {target}")
    if (booster := files.load(path)) is not None:
        return as_model(booster)
    if path.suffix.lower() not in (".skops", *_PICKLES):
        raise UsageError(
            f"{target} is not a model file. Give file.py:name, a .skops file, or what `save_model` "
            "writes in XGBoost (.json, .ubj), LightGBM or CatBoost (.cbm)"
        )
    try:
        loaded = _load_file(path, allow_pickle)
    except UsageError:
        raise
    except Exception as error:
        raise UsageError(f"{target} could not be read: {type(error).__name__}: {error}") from error
    return as_model(loaded)


def _load_file(path: Path, allow_pickle: bool) -> Any:
    remedy = "If you trust the file, pass --allow-pickle."
    if path.suffix.lower() in _PICKLES:
        if not allow_pickle:
            raise UsageError(f"loading {path.name} would run the code inside it. {remedy}")
        import joblib

        return joblib.load(path)
    from skops import io

    types = io.get_untrusted_types(file=path)
    if (foreign := set(types) - _PLAIN_DATA_TYPES) and not allow_pickle:
        listed = ", ".join(sorted(foreign))
        raise UsageError(f"{path.name} holds types that skops does not trust: {listed}. {remedy}")
    return io.load(path, trusted=types)

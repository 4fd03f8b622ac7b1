"""Aspect-based sentiment: "great pizza, rude waiter" is positive on one, negative on the other.

The public names are imported on first use, so `import kerassent` loads neither TensorFlow nor
pandas.
"""

from importlib import import_module
from typing import TYPE_CHECKING

from kerassent.errors import KerassentError

if TYPE_CHECKING:
    from kerassent.api.analysis import AnalysisSummary, analyze_file
    from kerassent.api.distillation import distill
    from kerassent.api.evaluation import compare, evaluate
    from kerassent.api.reports import write_report
    from kerassent.api.suggestions import suggest
    from kerassent.api.training import evaluate_baseline, train
    from kerassent.api.tuning import tune
    from kerassent.estimator import AspectClassifier
    from kerassent.inference.predictor import Predictor
    from kerassent.io.options import Columns, ReadOptions
    from kerassent.models.registry import register_architecture
    from kerassent.presets.loading import load
    from kerassent.presets.registry import BUNDLED
    from kerassent.serving.server import serve
else:  # hidden from type checkers, so that they still report misspelled names

    def __getattr__(name: str) -> object:
        if name not in _MODULES_BY_NAME:
            raise AttributeError(f"module 'kerassent' has no attribute {name!r}")
        if _MODULES_BY_NAME[name] in _TENSORFLOW_MODULES:
            import_module("kerassent.runtime").start_tensorflow()
        return getattr(import_module(f"kerassent.{_MODULES_BY_NAME[name]}"), name)


__all__ = [
    "BUNDLED",
    "AnalysisSummary",
    "AspectClassifier",
    "Columns",
    "KerassentError",
    "Predictor",
    "ReadOptions",
    "analyze_file",
    "compare",
    "distill",
    "evaluate",
    "evaluate_baseline",
    "load",
    "register_architecture",
    "serve",
    "suggest",
    "train",
    "tune",
    "write_report",
]

_MODULES_BY_NAME = {
    "BUNDLED": "presets.registry",
    "AnalysisSummary": "api.analysis",
    "AspectClassifier": "estimator",
    "Columns": "io.options",
    "Predictor": "inference.predictor",
    "ReadOptions": "io.options",
    "analyze_file": "api.analysis",
    "compare": "api.evaluation",
    "distill": "api.distillation",
    "evaluate": "api.evaluation",
    "evaluate_baseline": "api.training",
    "load": "presets.loading",
    "register_architecture": "models.registry",
    "serve": "serving.server",
    "suggest": "api.suggestions",
    "train": "api.training",
    "tune": "api.tuning",
    "write_report": "api.reports",
}
# These import TensorFlow, which must be configured first.
_TENSORFLOW_MODULES = {"inference.predictor", "models.registry"}


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})

"""`kerassent.load`. Importing this module does not import TensorFlow."""

from pathlib import Path
from typing import TYPE_CHECKING

from kerassent.export.versions import find_version, read_metadata
from kerassent.presets.registry import BUNDLED, PRESETS
from kerassent.runtime import start_tensorflow

if TYPE_CHECKING:
    from kerassent.inference.predictor import Predictor


def load(model: str | Path | None = None, *, threads_per_op: int | None = None) -> Predictor:
    """Load an export or a preset.

    Args:
        model: An export's base directory (for its latest version), one version's directory, or a
            preset's name. An existing path takes precedence over a preset of the same name.
            By default, `bundled` reads English and `multilingual` is loaded for other languages.
        threads_per_op: TensorFlow's intra-op thread count. It has no effect once TensorFlow is
            imported. Default: 1, or every core for an encoder.

    Returns:
        The model's `Predictor`.

    Raises:
        KerassentError: If `model` is not an export, is damaged, or has a newer format.

    Example:
        >>> kerassent.load().predict("Great pizza, rude waiter.", "waiter").polarity
        'negative'
    """
    path = Path(BUNDLED if model is None else model)
    preset = None if model is not None and path.exists() else PRESETS.get(str(model or BUNDLED))
    for_encoder = not preset and read_metadata(find_version(path)).encoder
    threads_per_op = threads_per_op or (None if for_encoder else 1)
    start_tensorflow(threads_per_op=threads_per_op, for_encoder=for_encoder)
    from kerassent.inference.predictor import Predictor
    from kerassent.presets.cache import load_preset
    from kerassent.presets.routing import RoutedPredictor

    predictor = load_preset(preset) if preset else Predictor(path)
    return RoutedPredictor(predictor) if model is None else predictor

"""The default model: the English preset, and the multilingual one for other languages."""

import json
from pathlib import Path
from typing import Any

from kerassent.inference.predictor import Predictor
from kerassent.inference.routing import RoutedExport
from kerassent.presets.assembly import METADATA_FILE
from kerassent.presets.cache import load_preset
from kerassent.presets.registry import MULTILINGUAL, PRESETS


class RoutedPredictor(Predictor):
    """A predictor that loads the multilingual preset when a text first needs it.

    It pickles as the path of the English export.

    Args:
        model: The directory of the English preset's export, or a predictor that has loaded it.
    """

    def __init__(self, model: Path | Predictor) -> None:
        english = model if isinstance(model, Predictor) else Predictor(model)
        vars(self).update(vars(english))
        preset = PRESETS[MULTILINGUAL]
        record = json.loads((preset.weights_directory / METADATA_FILE).read_bytes())
        languages = set(record["languages"]) - set(english.export.metadata.languages or ())
        self.export = RoutedExport(english.export, languages, lambda: load_preset(preset).export)

    def __reduce__(self) -> tuple[Any, ...]:
        return RoutedPredictor, (self._absolute_path,)

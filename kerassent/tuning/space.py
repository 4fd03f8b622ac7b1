"""The search space: a range for each tuned hyperparameter."""

import os
import tomllib
from collections.abc import Mapping, Sequence
from pathlib import Path

from kerassent.errors import KerassentError, make_choice_error
from kerassent.training.config import TrainingConfig

type Space = dict[str, list[float]]
type SpaceSource = str | os.PathLike[str] | Mapping[str, Sequence[float]]

DEFAULT_SPACE: Space = {"learning_rate": [3e-4, 1e-2], "dropout": [0.1, 0.6], "units": [32, 256]}


def read_space(source: SpaceSource) -> Space:
    """Validate the ranges in a TOML file or a mapping, and add the defaults for the others.

    Example:
        >>> read_space({"units": (16, 64)})["units"]
        [16, 64]
    """
    try:
        if isinstance(source, Mapping):
            ranges = source
        else:
            ranges = tomllib.loads(Path(source).read_text("utf-8-sig"))
        space = DEFAULT_SPACE | {name: list(bounds) for name, bounds in ranges.items()}
        for name, (low, high) in space.items():
            if name not in DEFAULT_SPACE:
                raise make_choice_error("hyperparameter", name, DEFAULT_SPACE)
            if low > high:
                raise ValueError(f"the lower bound of {name}, {low}, exceeds the upper, {high}")
            for bound in (low, high):
                TrainingConfig.from_settings({name: bound})
    except (ValueError, TypeError) as error:
        origin = "`space`" if isinstance(source, Mapping) else source
        raise KerassentError(
            f"{origin}: {str(error).rstrip('.')}. Expected ranges like units = [32, 256]."
        ) from None
    return space

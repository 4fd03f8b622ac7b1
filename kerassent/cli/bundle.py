"""`kerassent bundle`."""

from pathlib import Path
from typing import Annotated

from typer import Option

from kerassent.cli import display, options
from kerassent.errors import make_choice_error
from kerassent.presets.registry import BUNDLED, PRESETS
from kerassent.runtime import start_tensorflow


def bundle(
    preset: Annotated[str, Option(help=f"One of: {', '.join(PRESETS)}.")] = BUNDLED,
    work: Annotated[Path, Option(help="Keeps each finished step.")] = Path("saved_models/bundling"),
    out: Annotated[Path | None, Option(help="Default: the package's own directory.")] = None,
    seed: options.Seed = 0,
) -> None:
    """Rebuild a ready model. An interrupted run resumes."""
    if preset not in PRESETS:
        raise make_choice_error("preset", preset, PRESETS)
    start_tensorflow(for_encoder=True)
    from kerassent.experiments.bundling import RECIPES, build_preset, write_preset
    from kerassent.presets.vectors import load_preset_vectors

    out = out or PRESETS[preset].weights_directory
    recipe, vectors = RECIPES[preset], load_preset_vectors(PRESETS[preset])
    tagger = build_preset(recipe, vectors, work / f"{preset}-seed{seed}", seed)
    write_preset(tagger, vectors, recipe, seed, out)
    display.messages.print(f"Wrote {out}.")

"""Theme definitions, and their TOML file format."""

import os
import tomllib
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import tomli_w

from kerassent.errors import KerassentError
from kerassent.io.writers import write_atomically
from kerassent.text.normalization import make_term_key

_FILE_HEADER = """\
# Themes for kerassent's `analyze`. Rename, merge, add or delete them.
# A term in `examples` always gets that theme. Other mentions get the theme whose name,
# `examples` and `related` terms are closest in meaning, or none.

"""


@dataclass(frozen=True)
class Theme:
    """One theme.

    Attributes:
        name: The name in the results. Its meaning is used for matching.
        examples: Phrases that describe the theme. A term that equals one always gets this theme.
        related: Terms that refinement found in the data. They only adjust the theme's vector.
    """

    name: str
    examples: tuple[str, ...] = ()
    related: tuple[str, ...] = ()


@dataclass(frozen=True)
class Themes:
    """A set of themes.

    Attributes:
        items: The themes.
        refine: Whether to replace each theme's `related` terms with terms from the analyzed data.
            If false, a mention's theme depends on that mention alone.
    """

    items: tuple[Theme, ...]
    refine: bool = True

    def save(self, path: Path) -> None:
        """Write a TOML file that `load_themes` reads back unchanged."""
        tables = {
            theme.name: {"examples": theme.examples, "related": theme.related}
            if theme.related
            else {"examples": theme.examples}
            for theme in self.items
        }
        content = _FILE_HEADER + tomli_w.dumps({"refine": self.refine, "themes": tables})
        with write_atomically(path) as temporary_path:
            temporary_path.write_text(content, "utf-8")


type ThemeSource = Themes | Iterable[str] | Mapping[str, Sequence[str]] | str | os.PathLike[str]


def load_themes(source: ThemeSource) -> Themes:
    """Build and validate `Themes`.

    Args:
        source: A list of names, a mapping from name to example phrases, or a TOML file's path.

    Example:
        >>> load_themes({"staff": ["cabin crew"]}).items
        (Theme(name='staff', examples=('cabin crew',), related=()),)
    """
    if isinstance(source, Themes):
        return source
    if isinstance(source, str | os.PathLike):
        return _read_themes(Path(source))
    entries = source.items() if isinstance(source, Mapping) else [(name, ()) for name in source]
    return Themes(_parse_entries(entries, "`themes`"))


def _read_themes(path: Path) -> Themes:
    if not path.is_file():
        raise KerassentError(f"{path}: no such file. `themes` is a list of names or a TOML file.")
    try:
        document = tomllib.loads(path.read_text("utf-8-sig"))
    except (tomllib.TOMLDecodeError, UnicodeError) as error:
        raise KerassentError(f"{path}: not valid TOML in UTF-8 ({error}).") from None
    entries, refine = document.pop("themes", None), document.pop("refine", True)
    if document or not isinstance(entries, dict) or not isinstance(refine, bool):
        raise KerassentError(
            f"{path}: expected an optional line refine = true or false, then the line [themes] and "
            'entries such as staff = ["crew", "waiter"].'
        )
    return Themes(_parse_entries(entries.items(), str(path)), refine)


def _parse_entries(entries: Iterable[tuple[Any, Any]], origin: str) -> tuple[Theme, ...]:
    themes = tuple(_parse_entry(name, value, origin) for name, value in entries)
    if not themes:
        raise KerassentError(f"{origin} has no theme; expected at least one.")
    name, count = Counter(theme.name for theme in themes).most_common(1)[0]
    if count > 1:
        raise KerassentError(f"{origin} has the theme {name!r} {count} times; expected once.")
    names_by_key: dict[str, str] = {}
    for theme in themes:
        for example in theme.examples:
            if (other := names_by_key.setdefault(make_term_key(example), theme.name)) != theme.name:
                raise KerassentError(
                    f"{origin}: {example!r} is an example of both {other!r} and {theme.name!r}. "
                    "Remove it from one."
                )
    return themes


def _parse_entry(name: Any, value: Any, origin: str) -> Theme:
    if not isinstance(name, str) or not name.strip():
        raise KerassentError(f"{origin} has the theme name {name!r}; expected a non-empty string.")
    lists = value if isinstance(value, dict) else {"examples": value}
    for key, phrases in lists.items():
        if key not in ("examples", "related"):
            raise KerassentError(
                f"{origin}: the theme {name!r} has the key {key!r}; expected examples or related."
            )
        if not isinstance(phrases, list | tuple) or not all(isinstance(p, str) for p in phrases):
            raise KerassentError(
                f"{origin}: the theme {name!r} has {phrases!r:.60}; expected a list of strings."
            )
    return Theme(name.strip(), **{key: tuple(phrases) for key, phrases in lists.items()})

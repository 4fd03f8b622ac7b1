"""The exception for invalid input, and helpers that format its messages."""

from collections.abc import Iterable, Sequence


class KerassentError(ValueError):
    """An error that the user can correct. Commands print its message without a traceback."""


def make_choice_error(kind: str, value: str, choices: Iterable[str]) -> KerassentError:
    """Return the error for a `value` that is not among `choices`."""
    return KerassentError(f"Unknown {kind} {value!r}. Choose from: {', '.join(choices)}.")


def raise_row_errors(messages: Sequence[str], limit: int = 10) -> None:
    """Raise one error that lists the first `limit` of `messages`, if there are any."""
    if messages:
        remainder = [f"... and {len(messages) - limit} more rows"] if len(messages) > limit else []
        raise KerassentError("\n".join([*messages[:limit], *remainder]))

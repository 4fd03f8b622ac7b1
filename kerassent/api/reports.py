"""Writing the HTML report on a file or DataFrame of reviews."""

from pathlib import Path
from typing import Any

from kerassent.api.analysis import analyze_file
from kerassent.io.readers import Source


def write_report(reviews: Source, path: str | Path, **options: Any) -> Path:
    """Analyze reviews and write the report: one HTML file that works offline.

    Args:
        reviews: A DataFrame, or the path of a file in any format that `analyze` reads.
        path: The `.html` file to write.
        **options: The options of `kerassent analyze`, as the keywords of
            `kerassent.api.analysis.analyze_file`: `date_column`, `group_column` (one name or a
            list), `rating_column`, `themes`, `text_column`, `model` and others.

    Returns:
        `path`.

    Raises:
        KerassentError: If a column is missing or invalid, or `path` is not an HTML file's.

    Example:
        >>> kerassent.write_report(reviews, "report.html", date_column="date")
    """
    analyze_file(reviews, report=Path(path), **options)
    return Path(path)

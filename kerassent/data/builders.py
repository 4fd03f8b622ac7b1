"""The TFDS builder that downloads, verifies, parses and caches a public data set."""

import hashlib
import inspect
import io
import json
import os
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import redirect_stdout
from itertools import batched
from pathlib import Path
from typing import Any

import tensorflow_datasets as tfds
from filelock import FileLock
from tensorflow_datasets.core.download import DownloadError
from tensorflow_datasets.core.download.download_manager import NonMatchingChecksumError

from kerassent.data import annotated_readers, example_readers, gum, unlabeled_readers
from kerassent.data.records import Files, Record, SplitRecords
from kerassent.data.sources import DATA_SETS, get_sources
from kerassent.errors import KerassentError

_READERS: dict[str, Callable[[Files], SplitRecords]] = {
    "examples": example_readers.read_aspect_rows,
    "rated": example_readers.read_rated_reviews,
    "triplets": annotated_readers.read_triplets,
    "phrases": annotated_readers.read_phrases,
    "mabsa": annotated_readers.read_mabsa,
    "memd": annotated_readers.read_memd,
    "oats": annotated_readers.read_oats,
    "opener": annotated_readers.read_opener,
    "amazon": unlabeled_readers.read_amazon,
    "apps": unlabeled_readers.read_apps,
    "shops": unlabeled_readers.read_shops,
    "employers": unlabeled_readers.read_employers,
    "pet_insurance": unlabeled_readers.read_pet_insurance,
    "pros_cons": unlabeled_readers.read_pros_cons,
    "gum": gum.read_gum,
}
# TFDS has a large overhead for each example, so one example is a JSON array of records.
_RECORDS_PER_BATCH = 2000


class PinnedBuilder(tfds.core.GeneratorBasedBuilder, skip_registration=True):  # type: ignore[call-arg]
    """Reads a data set's files from `KERASSENT_DATA`, or downloads and verifies them."""

    VERSION = tfds.core.Version("2.0.0")

    def __init__(self, data_set: str, cache_directory: Path) -> None:
        self.data_set = data_set
        self.reader = _READERS[DATA_SETS[data_set].format]
        self.sources = get_sources(data_set)
        self.local_files = _find_local_files(list(self.sources))
        self.cache_directory = cache_directory
        super().__init__(data_dir=cache_directory / f"{data_set}-{self._compute_cache_key()}")

    def _compute_cache_key(self) -> str:
        """Hash the input files and the code that parses them, which TFDS does not check."""
        package = Path(__file__).parents[1]
        reader_path = Path(inspect.getfile(self.reader))
        parsers = "io/*.py" if reader_path.stem == "example_readers" else "io/triplets.py"
        code = [reader_path, package / "data/records.py", *sorted(package.glob(parsers))]
        digest = hashlib.sha256(repr(self.sources).encode())
        for path in [*code, *self.local_files.values()]:
            digest.update(hashlib.sha256(path.read_bytes()).digest())
        return digest.hexdigest()[:16]

    @property
    def url_infos(self) -> dict[str, Any]:
        return {
            url: tfds.download.checksums.UrlInfo(tfds.core.utils.Size(size), sha256, Path(key).name)
            for key, (url, size, sha256) in self.sources.items()
        }

    def _info(self) -> tfds.core.DatasetInfo:
        return tfds.core.DatasetInfo(
            builder=self,
            features=tfds.features.FeaturesDict({"records": tfds.features.Text()}),
            citation=DATA_SETS[self.data_set].credit,
            license=DATA_SETS[self.data_set].terms_of_use,
            disable_shuffling=True,
        )

    def _split_generators(self, dl_manager: tfds.download.DownloadManager) -> dict[str, Any]:
        urls = {name: source.url for name, source in self.sources.items()}
        files = self.local_files or dl_manager.download(urls)
        splits = defaultdict(list)
        for split, record in self.reader({name: Path(files[name]) for name in urls}):
            splits[split].append(record)
        return {split: self._generate_examples(records) for split, records in splits.items()}

    def _generate_examples(self, records: list[Record]) -> Iterator[tuple[int, dict[str, str]]]:
        for index, batch in enumerate(batched(records, _RECORDS_PER_BATCH, strict=False)):
            yield index, {"records": json.dumps(batch, ensure_ascii=False)}

    def load_records(self) -> dict[str, list[Record]]:
        """Return the records of each split, in file order."""
        config = tfds.download.DownloadConfig(
            try_download_gcs=False, force_checksums_validation=True
        )
        try:
            with redirect_stdout(io.StringIO()):
                self.download_and_prepare(
                    download_dir=self.cache_directory / "downloads", download_config=config
                )
        except (DownloadError, NonMatchingChecksumError, OSError) as error:
            raise KerassentError(
                f"Could not download the data set {self.data_set}: {error}\nTo work offline, set "
                f"KERASSENT_DATA to a directory that contains {next(iter(self.sources))} and the "
                "set's other files."
            ) from None
        return {
            split: [
                record
                for batch in self.as_dataset(split=split).as_numpy_iterator()
                for record in json.loads(batch["records"])
            ]
            for split in self.info.splits
        }


def _find_local_files(names: list[str]) -> Files:
    if not (directory := os.environ.get("KERASSENT_DATA")):
        return {}
    files = {name: Path(directory, name) for name in names}
    if missing := [path for path in files.values() if not path.is_file()]:
        raise KerassentError(f"{missing[0]}: no such file. Unset KERASSENT_DATA to download it.")
    return files


def load_records(data_set: str) -> dict[str, list[Record]]:
    """Return the records of each split of a public data set, building its cache if necessary."""
    cache_directory = Path(tfds.core.constants.get_default_data_dir()) / "kerassent"
    cache_directory.mkdir(parents=True, exist_ok=True)
    tfds.disable_progress_bar()
    with FileLock(cache_directory / f"{data_set}.lock"):  # Search workers start concurrently.
        return PinnedBuilder(data_set, cache_directory).load_records()

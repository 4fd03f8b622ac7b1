"""The registry of named data sets: files, annotation scheme, credit and terms of use."""

import csv
import re
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import NamedTuple

from kerassent.schema.documents import AnnotationScheme

STARTER = "starter"
SUPPLEMENT = "supplement"
DMASTE_SOURCE_DOMAINS = ("beauty", "electronics", "fashion", "home")
DMASTE_UNSEEN_DOMAINS = ("book", "grocery", "pet", "toy")
MABSA_LANGUAGES = (
    *("ar", "da", "de", "en", "es", "fr", "hi", "hr", "id", "ja", "ko"),
    *("nl", "pt", "ru", "sk", "sv", "sw", "th", "tr", "vi", "zh"),
)
RESTAURANT_LANGUAGES = ("es", "fr", "nl", "ru", "tr", "cs")


@dataclass(frozen=True)
class DataSet:
    """A named data set.

    Attributes:
        credit: Who labelled or published it.
        terms_of_use: What its repository states. A code licence need not cover the review text.
        format: Selects the reader. `"examples"` is any file that `read_examples` accepts.
        path_pattern: A regular expression for the start of its paths in `checksums.tsv`. Empty
            for a corpus that ships with the package.
        scheme: What it annotates.
        language: An ISO 639-1 code.
    """

    credit: str
    terms_of_use: str
    format: str
    path_pattern: str = ""
    scheme: AnnotationScheme = field(default_factory=AnnotationScheme)
    language: str = "en"

    @property
    def has_aspects(self) -> bool:
        return self.scheme.terms is not None or self.scheme.categories


_UNSTATED = "none stated"
_NON_COMMERCIAL = "reported to be non-commercial, with no redistribution"
_MODEL_WRITTEN = "model-written and model-labelled"
_ALL_TERMS = AnnotationScheme("all")
_ONE_TERM = AnnotationScheme("all", is_exhaustive=False)
_CATEGORIES = AnnotationScheme(categories=True)
_TERMS_AND_CATEGORIES = AnnotationScheme("opinionated", categories=True)

# The sets that published sentiment classification results use, stored as one row per aspect.
BENCHMARK_SETS = {
    name: DataSet(credit, terms, "examples", f"{name}/", scheme, "es" if "_es" in name else "en")
    for name, credit, terms, scheme in [
        ("twitter", "Dong et al. 2014", _UNSTATED, _ONE_TERM),
        ("semeval14_restaurants", "Pontiki et al. 2014", _UNSTATED, _ALL_TERMS),
        ("semeval14_laptops", "Pontiki et al. 2014", _UNSTATED, _ALL_TERMS),
        ("semeval15_restaurants", "Pontiki et al. 2015", _NON_COMMERCIAL, _TERMS_AND_CATEGORIES),
        ("semeval15_laptops", "Pontiki et al. 2015", _NON_COMMERCIAL, _CATEGORIES),
        ("semeval16_restaurants", "Pontiki et al. 2016", _NON_COMMERCIAL, _TERMS_AND_CATEGORIES),
        ("semeval16_laptops", "Pontiki et al. 2016", _NON_COMMERCIAL, _CATEGORIES),
        (
            "semeval16_restaurants_es",
            "Pontiki et al. 2016",
            _NON_COMMERCIAL,
            AnnotationScheme("opinionated"),
        ),
        ("mams_terms", "Jiang et al. 2019", "Apache-2.0", _ALL_TERMS),
        ("mams_categories", "Jiang et al. 2019", "Apache-2.0", _CATEGORIES),
        ("arts_restaurants", "Xing et al. 2020", _UNSTATED, _ONE_TERM),
        ("arts_laptops", "Xing et al. 2020", _UNSTATED, _ONE_TERM),
    ]
}

DATA_SETS = {
    STARTER: DataSet(
        _MODEL_WRITTEN, "Apache-2.0", STARTER, scheme=AnnotationScheme("all", categories=True)
    ),
    SUPPLEMENT: DataSet(
        _MODEL_WRITTEN, "Apache-2.0", SUPPLEMENT, scheme=AnnotationScheme("all", "dmaste", True)
    ),
    **BENCHMARK_SETS,
    **{
        f"aste_{part}": DataSet(
            "Xu et al. 2020",
            _UNSTATED,
            "triplets",
            f"aste_{part}/",
            AnnotationScheme("opinionated", "aste"),
        )
        for part in ("14res", "14lap", "15res", "16res")
    },
    **{
        f"dmaste_{domain}": DataSet(
            "Xu et al. 2023",
            "MIT",
            "triplets",
            f"dmaste/{domain}/",
            AnnotationScheme("opinionated", "dmaste"),
        )
        for domain in DMASTE_SOURCE_DOMAINS + DMASTE_UNSEEN_DOMAINS
    },
    **{
        f"memd_{domain}": DataSet(
            "Cai et al. 2023",
            _UNSTATED,
            "memd",
            f"memd/{domain.title()}/",
            AnnotationScheme("opinionated", "memd", True),
        )
        for domain in ("books", "clothing", "hotel", "laptop", "restaurant")
    },
    **{
        f"oats_{domain}": DataSet(
            "Chebolu et al. 2024",
            _UNSTATED,
            "oats",
            f"oats/{stem}",
            AnnotationScheme("opinionated", "oats", True),
        )
        for domain, stem in {
            "groceries": "Amazon",
            "courses": "Coursera",
            "hotels": "Hotels",
        }.items()
    },
    **{
        f"opener_{language}": DataSet(
            "Agerri et al. 2013",
            _UNSTATED,
            "opener",
            f"opener_{language}/",
            AnnotationScheme("opinionated", "opener"),
            language,
        )
        for language in ("en", "es")
    },
    **{
        f"restaurants_{language}": DataSet(
            "Šmíd et al." if language == "cs" else "Pontiki et al. 2016",
            "a third party's copy" + (" of CC BY-NC-ND text" if language == "fr" else ""),
            "examples",
            f"restaurants_by_language/{language}/",
            _TERMS_AND_CATEGORIES,
            language,
        )
        for language in RESTAURANT_LANGUAGES
    },
    "czech_opinions": DataSet(
        "Šmíd et al.",
        "MIT",
        "phrases",
        "czech_opinions/",
        AnnotationScheme("opinionated", "czech", True),
        "cs",
    ),
    **{
        f"mabsa_{language}": DataSet(
            "Wu et al. 2025",
            "none stated; its data card says Apache-2.0",
            "mabsa",
            rf"mabsa/\w+/({language}|en)/",
            _TERMS_AND_CATEGORIES,
            language,
        )
        for language in MABSA_LANGUAGES
    },
    "amazon_reviews": DataSet("Zhang et al. 2015", "for research only", "rated", "amazon_reviews/"),
    **{
        f"unlabeled_{name}": DataSet(credit, terms, name, f"unlabelled/{path}")
        for name, credit, terms, path in [
            ("amazon", "Xu et al. 2023", "MIT", "amazon/"),
            ("apps", "amitt001/Android-App-Reviews-Dataset", _UNSTATED, "apps/"),
            ("shops", "Isbister et al. 2021", _UNSTATED, "ScandiSent"),
            ("employers", "andrealianto/glassdoor-reviews", _UNSTATED, "employers"),
            ("pet_insurance", "dgazeyreyn/trustpilot-pet-insurance-reviews", _UNSTATED, "pet_"),
            ("pros_cons", "Ganapathibhotla and Liu 2008", "CC BY 4.0", "pros_cons"),
        ]
    },
    "gum": DataSet(
        "Zeldes 2017 and the annotators named in GUM's LICENSE.txt",
        "CC BY or CC BY-SA, by document",
        "gum",
        "gum/",
    ),
}


class Source(NamedTuple):
    """A pinned download."""

    url: str
    size: int
    sha256: str


@cache
def _read_checksums() -> dict[str, Source]:
    with Path(__file__).with_name("checksums.tsv").open(encoding="utf-8") as file:
        rows = list(csv.reader(file, delimiter="\t"))[1:]
    return {path: Source(url, int(size), sha256) for url, size, sha256, path in rows}


def get_sources(name: str) -> dict[str, Source]:
    """Return the downloads of data set `name`, keyed by their path under `KERASSENT_DATA`."""
    pattern = DATA_SETS[name].path_pattern
    return {
        path: source
        for path, source in _read_checksums().items()
        if pattern and re.match(pattern, path)
    }

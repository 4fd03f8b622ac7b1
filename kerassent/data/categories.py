"""A mapping from each data set's categories to categories that hold across trades."""

import re
from collections.abc import Mapping
from functools import cache

GENERAL_CATEGORIES = (
    *("general", "price", "quality", "reliability", "performance", "usability", "features"),
    *("design", "comfort", "cleanliness", "service", "timeliness", "delivery", "billing"),
    *("location", "safety", "workplace"),
)
# The general category of each specific one.
_GENERAL_BY_SPECIFIC = {
    **dict.fromkeys(("food", "drinks", "content", "story", "writing"), "quality"),
    **dict.fromkeys(("characters", "acting"), "quality"),
    **dict.fromkeys(("battery", "display", "sound", "connectivity"), "performance"),
    **dict.fromkeys(("ambience", "room", "fit", "music"), "comfort"),
    **dict.fromkeys(("menu", "facilities", "ads", "software"), "features"),
    "packaging": "delivery",
    "privacy": "safety",
}
SPECIFIC_CATEGORIES = tuple(_GENERAL_BY_SPECIFIC)

# Patterns are searched for in the lowercase `entity#attribute`. The first match wins.
_SPECIFIC_RULES = {
    r"^food(_drinks)?#": "food",
    r"^drinks#": "drinks",
    r"^ambience#": "ambience",
    r"^rooms#": "room",
    r"^(facilities|room_amenities)#": "facilities",
    r"^battery": "battery",
    r"^(display|screen)#": "display",
    r"^audio": "sound",
    r"^(os|software|system)#": "software",
    r"#connectivity|^(signal|smart connect)#": "connectivity",
    r"^(shoes|clothing|bottom|top|socks)#size": "fit",
    r"#plot": "story",
    r"#characters": "characters",
    r"^book#author": "writing",
    r"^(material|presentation|assignments|content)#": "content",
    r"packaging|^shipment#quality": "packaging",
}
# `None` defers to the specific category.
_GENERAL_RULES = {
    r"^(polarity|out_?of_?scope)#": "",
    r"#(prices?|shipping fee)$|^price#": "price",
    r"#cleanliness": "cleanliness",
    r"^(shipping|shipment|logistics|product packaging)#|#shipping": "delivery",
    r"#timeliness": "timeliness",
    r"^(service|support|warranty|seller service|after-sales service|faculty)#": "service",
    r"^location#": "location",
    r"^security#": "safety",
    r"#recommendation|^(overall|buyer attitude)#": "general",
    r"#usability|^ease of use#": "usability",
    r"#(operation_performance|connectivity)|^(performance|camera|shooting)\b": "performance",
    r"^(battery|display|screen)\b.*#(general|quality)": None,
    r"^(cpu|graphics|memory)#general|^product configuration#": "performance",
    r"#comfort|^rooms#(design_features|quality)": "comfort",
    r"#(style_options|options|availability)|^product accessories#": "features",
    r"^(facilities|room_amenities)#design_features": "features",
    r"#(design_features|portability|looking)|^(appearance|key) design#": "design",
    r"#(quality|comprehensiveness|relatability)|^product quality#": "quality",
    r"^(restaurant|hotel|laptop|company|course|book|shoes|clothing|bottom|top|socks)#general": (
        "general"
    ),
}


@cache
def map_category(name: str) -> tuple[str, ...]:
    """Map a data set's category to a general category and, where one applies, a specific one.

    Args:
        name: A category of `starter`, `supplement`, SemEval, MAMS, MEMD, OATS or M-ABSA, such as
            `battery`, `FOOD#QUALITY` or `food quality`.

    Returns:
        One of `GENERAL_CATEGORIES`, optionally followed by one of `SPECIFIC_CATEGORIES`. Empty if
        no category fits.

    Example:
        >>> map_category("FOOD#PRICES")
        ('price', 'food')
    """
    name = {"staff": "service", "place": "ambience"}.get(name, name).lower()
    if name in GENERAL_CATEGORIES:
        return (name,)
    if name in _GENERAL_BY_SPECIFIC:
        return _GENERAL_BY_SPECIFIC[name], name
    name = name if "#" in name else name.replace(" ", "#", 1)
    specific = _apply_rules(_SPECIFIC_RULES, name)
    general = _apply_rules(_GENERAL_RULES, name)
    if general is None:
        general = _GENERAL_BY_SPECIFIC.get(specific or "", "")
    return tuple(filter(None, (general, specific))) if general else ()


def _apply_rules(rules: Mapping[str, str | None], name: str) -> str | None:
    return next((value for pattern, value in rules.items() if re.search(pattern, name)), None)

"""What a reply's headers say about time and reuse."""

import math
import re
import time
from collections.abc import Mapping
from email.utils import mktime_tz, parsedate_tz

MIN_CACHE_SECONDS = 30

_SECONDS = re.compile(r"[0-9]{1,10}")
_VALIDATOR = re.compile(r"[ -~]{1,256}")
_MAX_AGE = re.compile(r'(?<![\w-])max-age\s*=\s*"?([0-9]{1,10})')


def retry_after(headers: Mapping[str, str]) -> int | None:
    """Retry-After in whole seconds from now, whether it was given as a number or as a date."""
    value = headers.get("Retry-After", "").strip()
    if _SECONDS.fullmatch(value):
        return int(value)
    try:
        date = parsedate_tz(value)
        return None if date is None else max(0, math.ceil(mktime_tz(date) - time.time()))
    except (ValueError, OverflowError):
        return None


def max_age(cache_control: str) -> float:
    """How long the origin lets a page be reused: 0 for never, infinity where it does not say."""
    directives = cache_control.lower()
    if "no-store" in directives:
        return 0
    if re.search(r"no-cache(?!\s*=)", directives):
        return MIN_CACHE_SECONDS
    stated = _MAX_AGE.search(directives)
    return max(int(stated[1]), MIN_CACHE_SECONDS) if stated else math.inf


def conditions(headers: Mapping[str, str]) -> dict[str, str]:
    """The request headers that revalidate a reply with these headers."""
    found = {"If-None-Match": headers.get("ETag", ""), "If-Modified-Since": headers.get("Last-Modified", "")}
    return {name: value for name, value in found.items() if _VALIDATOR.fullmatch(value)}

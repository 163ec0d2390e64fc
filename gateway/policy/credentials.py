"""Finds credentials in a URL or a query, under the encodings that a model reaches for.

Only the daemon's own keys and tokens of a known form count. Nothing is guessed from entropy, so commit hashes, UUIDs
and presigned URLs pass.
"""

import binascii
import re
from collections.abc import Iterable, Iterator
from functools import lru_cache
from urllib.parse import unquote

from gateway.common.text import MASK, SHORTEST_SECRET, clean
from gateway.common.wire import GatewayError
from gateway.net.urls import MAX_URL_CHARS, parse_url, trimmed

# A prefix that also ends a word, as in "helpdesk-admin-…", counts only at the start of one.
_FORMS = {
    "a GitHub token": r"gh[pousr]_[a-z0-9]{36,}|github_pat_(?=\w{40})\w{0,40}[a-z0-9]{20}\w*",
    "an Anthropic key": r"sk-ant-[a-z]{2,8}[0-9]{2}-[\w-]{20,}",
    "an OpenAI key": r"sk-[\w-]{20,100}t3blbkfj[\w-]{20,}|sk-(?<![a-z]sk-)[a-z0-9]{48,}"
    r"|sk-(?<![a-z]sk-)(?:proj|svcacct|admin)-(?=[\w-]{40})[\w-]{0,150}?[a-z0-9]{20}[\w-]*",
    "a Slack token": r"xox[abceprs]-[0-9]{1,20}-[a-z0-9-]{16,}|xapp-[0-9]-[a-z0-9]{8,16}-[0-9]{8,20}-[a-z0-9]{20,}",
    "a Stripe key": r"[sr]k_(?:live|(?<![a-z].k_)test)_[a-z0-9]{20,}|whsec_[a-z0-9]{32,}",
    "a private key": r"-----\s?begin[ +_a-z0-9]{1,20}private[ +_]?key(?:[ +_]block)?\s?-----.*",
    "an agent's token": r"ww_(?<![a-z]ww_)(?=[\w-]{43}(?![\w-]))[\w-]{0,31}?[a-z0-9]{12}[\w-]*",
}
_PATTERNS = {kind: re.compile(form, re.ASCII | re.DOTALL | re.IGNORECASE) for kind, form in _FORMS.items()}
_PREFIX = re.compile(r"gh[pousr]_|github_pat_|sk-|xox.-|xapp-|k_(?:live|test)_|whsec_|-----|ww_")  # A quick first look.
_OWN = "one of webward's own keys"

_LAYERS = 3
# Dots and blanks are skipped: a host's labels, and wrapped lines, cut an encoding into pieces.
_BASE64_RUN = re.compile(r"[A-Za-z0-9+/_-][A-Za-z0-9+/_.\s-]{7,}", re.ASCII)
_HEX_RUN = re.compile(r"[0-9a-fA-F][0-9a-fA-F.:+\s-]{11,}", re.ASCII)
_STANDARD_ALPHABET = bytes.maketrans(b"-_", b"+/")
_BLANKS = b" \t\n\r\f\v"


class Credentials:
    def __init__(self, own_keys: Iterable[str]) -> None:
        spellings = {form.lower() for key in own_keys for form in (key, key.replace("-", ""))}
        self._own = sorted((key for key in spellings if len(key) >= SHORTEST_SECRET), key=len, reverse=True)
        self._kind = lru_cache(512)(self._search)  # A call asks of each target for the rule, the reply and the audit.

    def kind_in(self, text: str) -> str | None:
        """What credential `text` holds, in words."""
        return self._kind(_within_reach(text))

    def mask(self, text: str) -> str:
        """`text` without its credentials. Where one is encoded and so has no clear end, only the site is kept."""
        if not self.kind_in(text):
            return text
        text = _within_reach(text)
        for pattern in (*(re.compile(re.escape(key), re.IGNORECASE) for key in self._own), *_PATTERNS.values()):
            text = pattern.sub(MASK, text)
        if not self.kind_in(text):
            return text
        try:
            url = parse_url(text)
        except GatewayError:
            return MASK
        sites = (url.origin, f"{url.scheme}://{MASK}.{'.'.join(url.host.split('.')[-2:])}")
        return next((f"{site}/{MASK}" for site in sites if not self.kind_in(site)), MASK)

    def _search(self, text: str) -> str | None:
        for reading in (reading for form in _as_sent(text) for reading in _readings(form, _LAYERS)):
            folded = reading.lower()
            if any(key in folded for key in self._own):
                return _OWN
            if _PREFIX.search(folded):
                for kind, pattern in _PATTERNS.items():
                    if pattern.search(folded):
                        return kind
        return None


def _within_reach(text: str) -> str:
    """Nothing longer than a URL is ever sent or repeated, but what the parser skips does not count towards that."""
    return text if len(text) <= 2 * MAX_URL_CHARS else trimmed(text)[: 2 * MAX_URL_CHARS]


def _as_sent(text: str) -> set[str]:
    """Cleaning a query and parsing a URL both drop or map characters, which can join the halves of a token."""
    forms = {text, clean(text)}
    try:
        return forms | {str(parse_url(text))}
    except GatewayError:
        return forms


def _readings(text: str, layers: int) -> Iterator[str]:
    yield text
    if layers:
        for decoded in _decodings(text):
            yield from _readings(decoded, layers - 1)


def _decodings(text: str) -> Iterator[str]:
    """Each run is tried at every alignment, since what stands before an encoding may be in its alphabet."""
    if (unquoted := unquote(text, "latin-1")) != text:
        yield unquoted
    if digits := "".join(_HEX_RUN.findall(text)).encode().translate(None, b".:+-" + _BLANKS):
        for shifted in (digits, digits[1:]):
            yield binascii.a2b_hex(shifted[: len(shifted) & ~1]).decode("latin-1")
    if digits := "AAAA".join(_BASE64_RUN.findall(text)).encode().translate(_STANDARD_ALPHABET, b"." + _BLANKS):
        for shift in range(4):
            yield binascii.a2b_base64(digits[shift:] + b"A" * (4 + (shift - len(digits)) % 4)).decode("latin-1")

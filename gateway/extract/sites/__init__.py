"""The table of site adapters. Each reads a kind of page by its site's raw or API addresses."""

import re

_NOT_OWNERS = "orgs|users|apps|topics|collections|trending|features|marketplace|sponsors|settings|solutions|resources"
_REPOSITORY = rf"(?:www\.)?github\.com/(?P<repository>(?!(?:{_NOT_OWNERS})/)[\w.-]+/[\w.-]+?)"
_STACK_EXCHANGE = (
    r"(?:www\.)?(?P<site>(?:\w+\.)*(?:stackoverflow|stackexchange|serverfault|superuser|askubuntu|stackapps)\.com"
    r"|mathoverflow\.net)"
)

ADAPTERS = {
    "github:read_file": rf"{_REPOSITORY}/blob/(?P<path>[^/]+/.+)",
    "github:read_readme": rf"{_REPOSITORY}(?:\.git)?/?",
    "github:read_issue": rf"{_REPOSITORY}/(?:issues|pull)/(?P<number>\d+)/?",
    "github:read_releases": rf"{_REPOSITORY}/releases(?:/(?P<latest>latest)|/tag/(?P<tag>.+?))?/?",
    "stackexchange:read_question": rf"{_STACK_EXCHANGE}/(?:questions|q)/(?P<number>\d+)(?:/.*)?",
    "discourse:read_topic": r"[^/]+(?P<root>(?:/[\w-]+)?)/t/(?P<slug>(?!\d+/)[^/]+/)(?P<number>\d+)(?:/\d+)?/?",
}
"""Each is "module:function" in this folder, with a pattern for a host and path. The groups are its arguments.

It is named and not imported, so that the daemon loads no parser.
"""


def adapter_for(host: str, target: str) -> tuple[str, dict[str, str | None]] | None:
    path, _, query = target.partition("?")
    if re.search(r"(?:^|&)(?:page|q)=", query):  # A later page or a search is not what an adapter reads.
        return None
    for name, pattern in ADAPTERS.items():
        if found := re.fullmatch(pattern, host + path):
            return name, found.groupdict()
    return None

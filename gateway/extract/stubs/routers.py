"""Recognises an app that chooses its page by the URL's fragment, as in #/guide."""

import re

from turbohtml import Document

_ROUTE = re.compile(r"#!?/\w")
_STRING = re.compile(r""""(?:[^"\\\n]|\\.)*+"|'(?:[^'\\\n]|\\.)*+'|`(?:[^`\\]|\\.)*+`""", re.DOTALL)
_LONGEST_NAME = 40
_READS_FRAGMENT = re.compile(r"\blocation\.hash\b")
_CHANGES_PAGE = re.compile(r"hashchange|innerHTML|insertAdjacentHTML|replaceChildren|document\.write|\.html\(")
_ROUTER = re.compile(r"createWebHashHistory|createHashRouter|HashRouter|VueRouter|\$routeProvider")


def routes_by_fragment(page: Document) -> bool:
    if any(_ROUTE.match(each.attr("href") or "") for each in page.select("a[href^='#']")):
        return True
    return any(_is_router(script.text) for script in page.select("script:not([src]):not([type*=json i])"))


def _is_router(script: str) -> bool:
    if not (_READS_FRAGMENT.search(script) or _ROUTER.search(script)):
        return False
    # An article about routers has the same words, but in a long string.
    code = _STRING.sub(lambda string: string[0] if len(string[0]) <= _LONGEST_NAME else "", script)
    return bool(_ROUTER.search(code) or (_READS_FRAGMENT.search(code) and _CHANGES_PAGE.search(code)))

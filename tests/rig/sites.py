"""Made-up sites to crawl, and the library commands that crawl them."""

import hashlib
import json

from rig.web import HTML, response


def word(seed):
    """A word of letters that no other seed gives."""
    return hashlib.sha256(str(seed).encode()).hexdigest()[:10].translate(str.maketrans("0123456789", "ghijklmnop"))


def html(text, *links, head=""):
    """A page whose links are all in its navigation."""
    menu = "".join(f'<a href="{link}">Go</a> ' for link in links)
    return f"<!doctype html><head><title>Manual</title>{head}</head><nav>{menu}</nav><main><p>{text}</p></main>"


def sitemap(urls, kind="url"):
    outer = {"url": "urlset", "sitemap": "sitemapindex"}[kind]
    entries = "".join(f"<{kind}><loc>{url}</loc></{kind}>" for url in urls)
    return f'<?xml version="1.0"?><{outer} xmlns="http://www.sitemaps.org/schemas/sitemap/0.9">{entries}</{outer}>'


class Site:
    def __init__(self, origin):
        self.origin = origin
        self.unmodified = []

    def page(self, path, *links, text=None, head="", **headers):
        """Serve a page with an ETag. By default its text is its own."""
        body = html(text or f"This page is about {word(path)}.", *links, head=head)
        tag = f'"{word(body)}"'

        def answer(request):
            if request.headers.get("If-None-Match") == tag:
                self.unmodified.append(path)
                return response(status=304, headers={"ETag": tag})
            return response(body, type=HTML, headers={"ETag": tag, **headers})

        return self.origin.route(path, answer)

    def manual(self, pages, folder="/docs/"):
        """An index and `pages` more. Returns their paths."""
        paths = [f"{folder}{word(number)}.html" for number in range(pages)]
        for path in paths:
            self.page(path, folder)
        self.page(folder, *paths)
        return [folder, *paths]


def library(gateway, *words, status=0):
    done = gateway.cli("library", *words, "--json")
    assert done.returncode == status, done.stderr
    return json.loads(done.stdout)


def collection(gateway):
    [only] = gateway.admin("library_list")["collections"]
    return only


def kept_text(gateway, url, **fields):
    """What an agent gets for a URL without a request, or None."""
    reply = gateway.call(tool="get_search_content", args={"url": url}, **fields)
    return reply["data"]["content"] if reply["ok"] else None


def remove_collections(gateway):
    for each in gateway.admin("library_list")["collections"]:
        gateway.admin("library_remove", url=each["url"])

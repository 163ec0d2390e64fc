"""A question on Stack Overflow or a sister site, with its answers and their comments."""

from collections import defaultdict
from datetime import UTC, datetime
from html import unescape

from gateway.common.wire import Json
from gateway.extract.job import Reading
from gateway.extract.readers.fragments import html_to_markdown
from gateway.extract.sites.api import Api
from gateway.extract.sites.threads import Post, counted, write_thread
from gateway.extract.writing import escaped


def read_question(api: Api, site: str, number: str) -> Reading:
    name = site.removesuffix(".com").removesuffix(".stackexchange")

    def items(path: str, options: str = "", *, is_optional: bool = False) -> list[Json]:
        url = api.address(f"/2.3/{path}?site={name}&filter=withbody{options}", "api.stackexchange.com")
        reply = api.json(url, is_optional=is_optional) or {"items": []}
        api.pause = max(api.pause, int(reply.get("backoff", 0)))
        return list(reply["items"])

    [question] = items(f"questions/{number}")
    answers = items(f"questions/{number}/answers", "&sort=votes&pagesize=99") if question.get("answer_count", 1) else []
    ids = ";".join([number, *(str(each["answer_id"]) for each in answers)])
    comments = defaultdict(list)
    for comment in items(f"posts/{ids}/comments", "&sort=votes&pagesize=100", is_optional=True):
        comments[comment["post_id"]].append(comment)

    posts = [_post(api, question, "Question", comments[int(number)])]
    posts += [_post(api, each, "Answer", comments[each["answer_id"]]) for each in answers]
    tags, closed = ", ".join(question.get("tags", ())), question.get("closed_reason")
    facts = [tags and f"tags: {tags}", closed and f"closed: {unescape(closed)}"]
    left_out = question.get("answer_count", 0) - len(answers)
    return write_thread(unescape(question["title"]), _date(question), facts, posts, left_out)


def _post(api: Api, post: Json, kind: str, comments: list[Json]) -> Post:
    url = api.job.url
    remarks = [
        f"- {escaped(_author(each))}, {_date(each)}: {' '.join(html_to_markdown(each['body'], url, url).split())}"
        for each in sorted(comments, key=lambda each: each["creation_date"])
    ]
    text = html_to_markdown(post["body"], url, url) + "\n\nComments:\n\n" * bool(remarks) + "\n".join(remarks)
    votes, accepted = counted(post.get("score", 0), "vote"), post.get("is_accepted") and "accepted"
    return Post([f"{kind} by {_author(post)}", _date(post), votes, accepted], text, str(post.get("answer_id", "")))


def _author(post: Json) -> str:
    return unescape(str(post.get("owner", {}).get("display_name", "a deleted user")))


def _date(post: Json) -> str:
    return datetime.fromtimestamp(post["creation_date"], UTC).date().isoformat() if "creation_date" in post else ""

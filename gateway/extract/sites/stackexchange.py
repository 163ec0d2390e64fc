"""A question on Stack Overflow or a sister site, with its answers and their comments."""

import re
from collections import defaultdict
from datetime import UTC, datetime
from html import unescape

import orjson

from gateway.common.wire import Json
from gateway.extract.job import Reading
from gateway.extract.readers.fragments import html_to_markdown
from gateway.extract.sites.api import Api, Reply
from gateway.extract.sites.gaps import counted
from gateway.extract.sites.paging import Batch, PagedList
from gateway.extract.sites.threads import Post, write_thread
from gateway.extract.writing import escaped

_ANSWERS_ON_A_PAGE = 30  # As on the site, so that `?page=` starts at the same answer there and here.
_ANSWERS_AT_ONCE = 90  # One request can ask for the comments of at most 100 posts.
_COMMENTS_AT_ONCE, _COMMENT_PAGES = 100, 5
_THROTTLED = 502  # An `error_id`. The HTTP status of every error is 400.
_THROTTLED_SECONDS = 60
_WAIT = re.compile(r"(\d{1,9}) seconds")
_RATE_LIMIT = "the API's rate limit was reached"


class _Site:
    """Calls the API's methods for one site, and leaves a method alone once a reply has asked for that."""

    def __init__(self, api: Api, host: str) -> None:
        self._api, self._name = api, host.removesuffix(".com").removesuffix(".stackexchange")
        self._resting: set[str] = set()

    def items(self, path: str) -> list[Json]:
        return list(self._call(path, "filter=withbody", is_optional=False).json()["items"])

    def batch(self, path: str, size: int, number: int, *, is_optional: bool) -> Batch:
        reply = self._call(path, f"filter=withbody&sort=votes&pagesize={size}&page={number}", is_optional=is_optional)
        if reply.failure and is_optional:
            return Batch([], failure=reply.failure)
        found = reply.json()
        return Batch(found["items"], found.get("has_more", False))

    def total(self, path: str) -> int | None:
        reply = self._call(path, "filter=total", is_optional=True)
        return None if reply.failure else reply.json().get("total")

    def _call(self, path: str, query: str, *, is_optional: bool) -> Reply:
        refusal = Reply(b"", "", "", _RATE_LIMIT)
        if path in self._resting:
            return refusal
        url = self._api.address(f"/2.3/{path}?site={self._name}&{query}", "api.stackexchange.com")
        reply = self._api.get(url, is_optional=is_optional)
        try:
            said = orjson.loads(reply.body)
        except ValueError:
            return reply
        seconds = int(said.get("backoff", 0))
        if is_throttled := said.get("error_id") == _THROTTLED:
            wait = _WAIT.search(said.get("error_message", ""))
            seconds = max(seconds, int(wait[1]) if wait else _THROTTLED_SECONDS)
        if seconds:
            self._resting.add(path)
            self._api.pause = max(self._api.pause, seconds)
        return refusal if is_throttled else reply


def read_answer(api: Api, site: str, linked: str) -> Reading:
    [answer] = _Site(api, site).items(f"answers/{linked}")
    return read_question(api, site, str(int(answer["question_id"])), linked)


def read_question(api: Api, site: str, number: str, linked: str | None) -> Reading:
    """The `linked` answer comes first, whatever its votes. `?comments=N` starts the comments at their Nth hundred."""
    calls, home = _Site(api, site), f"/questions/{number}"
    [question] = calls.items(f"questions/{number}")
    answers = _answers(api, calls, question, number, linked) if question.get("answer_count", 1) else []
    if linked:
        home = f"{home}/-/{linked}"
    comments = _comments(api, calls, home, [int(number), *(each["answer_id"] for each in answers)])

    posts = [_post(api, question, "Question", comments[int(number)])]
    posts += [_post(api, each, "Answer", comments[each["answer_id"]]) for each in answers]
    tags, closed = ", ".join(question.get("tags", ())), question.get("closed_reason")
    facts = [tags and f"tags: {tags}", closed and f"closed: {unescape(closed)}"]
    return write_thread(unescape(question["title"]), _date(question), facts, posts, api.gaps)


def _answers(api: Api, calls: _Site, question: Json, number: str, linked: str | None) -> list[Json]:
    start = (api.page_number() - 1) * _ANSWERS_ON_A_PAGE
    batch = calls.batch(
        f"questions/{number}/answers", _ANSWERS_AT_ONCE, start // _ANSWERS_AT_ONCE + 1, is_optional=False
    )
    first = [each for each in batch.items if str(each["answer_id"]) == linked]
    total = question.get("answer_count")
    if linked and not first:
        first = [each for each in calls.items(f"answers/{linked}") if each["question_id"] == int(number)]
        total = total and total - len(first)
    answers = PagedList(
        "answer",
        lambda _: batch,
        _ANSWERS_AT_ONCE,
        1,
        lambda done: api.paged(f"/questions/{number}", page=done // _ANSWERS_ON_A_PAGE + 1),
        lambda: total,
    ).read(api, start)
    return [*first, *(each for each in answers if each not in first)]


def _comments(api: Api, calls: _Site, home: str, posts: list[int]) -> dict[int, list[Json]]:
    """By the id of their post. Those with the most votes are read first."""
    path = f"posts/{';'.join(map(str, posts))}/comments"
    listed = PagedList(
        "comment",
        lambda page: calls.batch(path, _COMMENTS_AT_ONCE, page, is_optional=True),
        _COMMENTS_AT_ONCE,
        _COMMENT_PAGES,
        lambda done: api.paged(home, page=api.page_number(), comments=done // _COMMENTS_AT_ONCE + 1),
        lambda: calls.total(path),
    )
    comments = defaultdict(list)
    for comment in listed.read(api, (api.page_number("comments") - 1) * _COMMENTS_AT_ONCE):
        comments[comment["post_id"]].append(comment)
    return comments


def _post(api: Api, post: Json, kind: str, comments: list[Json]) -> Post:
    url = api.job.url
    remarks = [
        f"- {escaped(_author(each))}, {_date(each)}: {' '.join(html_to_markdown(each['body'], url, url).split())}"
        for each in sorted(comments, key=lambda each: each["creation_date"])
    ]
    text = html_to_markdown(post["body"], url, url) + "\n\nComments:\n\n" * bool(remarks) + "\n".join(remarks)
    votes, accepted = counted(post.get("score", 0), "vote"), post.get("is_accepted") and "accepted"
    anchors = [f"comment{each.get('comment_id')}_{each['post_id']}" for each in comments]
    if answer := post.get("answer_id"):
        anchors += [str(answer), f"answer-{answer}"]
    return Post([f"{kind} by {_author(post)}", _date(post), votes, accepted], text, anchors)


def _author(post: Json) -> str:
    return unescape(str(post.get("owner", {}).get("display_name", "a deleted user")))


def _date(post: Json) -> str:
    return datetime.fromtimestamp(post["creation_date"], UTC).date().isoformat() if "creation_date" in post else ""

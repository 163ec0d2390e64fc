"""An adapter that stops early says what it left, and the URL that it gives reads on."""

import gzip
import json
import re
from urllib.parse import parse_qs, urlsplit

import pytest

from rig import page
from rig.web import response

HOSTS = ("github.com", "api.github.com", "stackoverflow.com", "api.stackexchange.com")
WHEN = "2026-03-01T10:00:00Z"
JSON = "application/json"


@pytest.fixture(autouse=True)
def sites(dns, origin):
    dns.answers.update({host: ["127.0.0.1"] for host in HOSTS})
    origin.serve("*", "the page itself")


@pytest.fixture
def read(gateway):
    def whole(url):
        found = page(gateway.fetch(url))
        content = found["content"]
        while offset := found.get("nextOffset"):
            found = gateway.kept(url=url, offset=offset)["data"]
            content += found["content"]
        return content

    return whole


def reply(value, **options):
    return response(json.dumps(value), type=JSON, **options)


def query(request, name, default=None):
    return parse_qs(urlsplit(request.target).query).get(name, [default])[0]


def notes(content):
    """The URL of each note, by its words."""
    return dict(re.findall(r"^\[(Not .*?)\. \w+ <(\S+)>.*\]$", content, re.MULTILINE))


def numbers(word, content):
    return [int(each) for each in re.findall(rf"\b{word}(\d+)\b", content)]


def github_list(items):
    def answer(request):
        size, number = int(query(request, "per_page", 30)), int(query(request, "page", 1))
        following = f"http://{request.headers['Host']}{urlsplit(request.target).path}?per_page={size}&page={number + 1}"
        link = f'<{following}>; rel="next"' if number * size < len(items) else None
        return reply(items[(number - 1) * size : number * size], headers={"Link": link})

    return answer


def pull_request(origin, comments=0, reviews=0, lines=0):
    def posts(word, count):
        shared = {"created_at": WHEN, "submitted_at": WHEN, "state": "APPROVED", "path": "a"}
        return [{"id": n, "body": f"{word}{n}", **shared} for n in range(count)]

    issue = {"title": "Fix", "state": "open", "created_at": WHEN, "comments": comments, "pull_request": {}}
    origin.route("/repos/o/r/issues/5", reply(issue))
    origin.route("/repos/o/r/pulls/5", reply({"review_comments": lines}))
    origin.route("/repos/o/r/issues/5/comments", github_list(posts("said", comments)))
    origin.route("/repos/o/r/pulls/5/reviews", github_list(posts("verdict", reviews)))
    origin.route("/repos/o/r/pulls/5/comments", github_list(posts("remark", lines)))
    return origin.url("/o/r/pull/5", "github.com")


def test_a_large_pull_request_is_whole_and_is_cached(origin, read):
    content = read(url := pull_request(origin, reviews=111, lines=350))
    assert (len(numbers("verdict", content)), len(numbers("remark", content)), notes(content)) == (111, 350, {})
    assert (read(url), origin.hits("/repos/o/r/issues/5")) == (content, 1)


def test_a_larger_one_counts_the_rest_and_leads_to_it(origin, read):
    first = read(url := pull_request(origin, comments=501, lines=530))
    assert notes(first) == {
        "Not on this page: 1 more comment": f"{url}?page=6",
        "Not on this page: 30 more line comments": f"{url}?page=6",
    }
    rest = read(f"{url}?page=6")
    assert (numbers("said", first + rest), numbers("remark", first + rest)) == ([*range(501)], [*range(530)])
    assert set(notes(rest).values()) == {url}


def test_a_rate_limit_that_ends_after_the_first_call_is_named(origin, read):
    url = pull_request(origin, reviews=1)
    origin.serve("/repos/o/r/pulls/5/reviews", "", status=403, headers={"Retry-After": 600})
    assert notes(read(url)) == {
        "Not read, because the API's rate limit was reached: reviews": url,
        "Not read, because the API's rate limit was reached: line comments": url,
    }
    assert len(origin.requests) == 2


def test_a_page_that_a_failure_left_partial_is_fetched_again(origin, read):
    url = pull_request(origin, lines=2)
    origin.serve("/repos/o/r/pulls/5/comments", "", status=500)
    assert notes(read(url)) == {"Not read, because the API answered HTTP 500: 2 line comments": url}
    assert numbers("remark", read(pull_request(origin, lines=2))) == [0, 1]


def test_the_size_limit_is_named_and_the_rest_can_be_read(gateway, origin, read):
    gateway.configure(fetch={"maxBytes": 35_000})
    first = read(pull_request(origin, comments=300))
    [(words, rest)] = [each for each in notes(first).items() if "more comments" in each[0]]
    assert words == "Not read, because the page reached its size limit (fetch.maxBytes): 100 more comments"
    assert numbers("said", first + read(rest)) == [*range(300)]


def test_a_request_that_hangs_leaves_what_was_read(gateway, origin, read):
    gateway.configure(fetch={"timeout": 8})
    url = pull_request(origin, comments=1)
    origin.hold("/repos/o/r/pulls/5/comments")
    content = read(url)
    assert (numbers("said", content), notes(content)) == (
        [0],
        {"Not read, because the time ran out: line comments": url},
    )


@pytest.mark.parametrize(("count", "following"), [(80, None), (135, "?page=13")])
def test_releases_are_whole_or_lead_on(origin, read, count, following):
    origin.route("/repos/o/r/releases", github_list([{"tag_name": f"v{n}"} for n in range(count)]))
    content = read(url := origin.url("/o/r/releases", "github.com"))
    assert notes(content) == ({"Not on this page: more releases": url + following} if following else {})
    assert numbers("v", content + (read(url + following) if following else "")) == [*range(count)]
    assert numbers("v", read(f"{url}?page=2"))[0] == 10


def question(origin, answers=0, comments=0, **wrapper):
    def item(body, **more):
        return {"body": body, "creation_date": 1, "question_id": 12} | more

    every_answer = [item(f"answer{n}", answer_id=1000 + n) for n in range(answers)]
    remarks = [item(f"remark{n}", post_id=12, comment_id=n) for n in range(comments)]

    def answer(request):
        path = urlsplit(request.target).path.split("/")[2:]
        if path[0] == "answers":
            return reply({"items": [every_answer[int(path[1]) - 1000]]})
        if len(path) == 2:
            return reply({"items": [item("How?", title="Sort", answer_count=answers)]})
        assert path[1].count(";") < 100
        items = every_answer if path[2] == "answers" else remarks
        if query(request, "filter") == "total":
            return reply({"total": len(items)})
        size, number = int(query(request, "pagesize")), int(query(request, "page", 1))
        more = {"has_more": number * size < len(items), **wrapper}
        return reply({"items": items[(number - 1) * size : number * size], **more})

    origin.route("*", lambda request: answer(request) if "/2.3/" in request.target else response("the page itself"))
    return origin.url("/questions/12", "stackoverflow.com")


def test_a_question_counts_its_other_answers_and_comments_and_leads_to_them(origin, read):
    first = read(url := question(origin, answers=130, comments=520))
    assert notes(first) == {
        "Not on this page: 40 more answers": f"{url}?page=4",
        "Not on this page: 20 more comments": f"{url}?comments=6",
    }
    assert numbers("answer", first + read(f"{url}?page=4")) == [*range(130)]
    assert numbers("remark", first + read(f"{url}?comments=6")) == [*range(520)]


@pytest.mark.parametrize("path", ["/a/1120", "/a/1120/77", "/questions/12/sort/1120"])
def test_a_linked_answer_comes_first(origin, read, path):
    question(origin, answers=130)
    content = read(origin.url(path, "stackoverflow.com"))
    assert (numbers("answer", content)[:2], [*notes(content)]) == ([120, 0], ["Not on this page: 39 more answers"])


def test_a_link_to_a_comment_gives_its_post(gateway, origin):
    content = page(gateway.fetch(question(origin, answers=1, comments=1) + "#comment0_12"))["content"]
    assert (numbers("remark", content), numbers("answer", content)) == ([0], [])


def test_backoff_stops_the_paging(origin, read):
    url = question(origin, comments=150, backoff=30)
    assert notes(read(url)) == {
        "Not read, because the API's rate limit was reached: more comments": f"{url}?comments=2"
    }
    assert origin.hits("/2.3/posts/12/comments") == 1


THROTTLED = json.dumps({"error_id": 502, "error_message": "more requests available in 600 seconds"}).encode()


@pytest.mark.parametrize(
    "answer",
    [
        response(gzip.compress(THROTTLED), 400, JSON, {"Content-Encoding": "gzip"}),
        reply({"items": [], "backoff": 60}),
    ],
    ids=["throttled", "backoff on an empty reply"],
)
def test_stack_exchange_is_left_alone_when_it_asks(origin, read, answer):
    for number in (1, 2):
        origin.route(f"/2.3/questions/{number}", answer)
        assert read(origin.url(f"/q/{number}", "stackoverflow.com")) == "the page itself"
    assert origin.hits("/2.3/questions/2") == 0


def topic(origin, count, is_mega):
    def posts(wanted):
        return [{"id": 5000 + n, "post_number": n, "cooked": f"said{n}"} for n in wanted if 1 <= n <= count]

    def answer(request):
        name = urlsplit(request.target).path.removesuffix(".json").split("/")[3:]
        if name == ["posts"]:
            ids = parse_qs(urlsplit(request.target).query).get("post_ids[]")
            after = int(query(request, "post_number", 0))
            wanted = [int(each) - 5000 for each in ids] if ids else range(after + 1, after + 21)
            return reply({"post_stream": {"posts": posts(wanted)}})
        first = max(int(name[1]) - 5, 1) if name[1:] else 1
        stream = {"isMegaTopic": True, "lastId": 5000 + count} if is_mega else {"stream": [*range(5001, 5001 + count)]}
        stream["posts"] = posts(range(first, first + 20))
        return reply({"title": "Help", "highest_post_number": count, "post_stream": stream})

    origin.route("*", answer)
    return origin.url("/t/name/7")


@pytest.mark.parametrize(("is_mega", "left"), [(False, "200 later posts"), (True, "posts 301 to 500")])
def test_a_long_topic_leads_on_and_a_linked_post_has_its_neighbours(origin, read, is_mega, left):
    first = read(url := topic(origin, 500, is_mega))
    assert notes(first) == {f"Not on this page: {left}": f"{url}/301"}
    assert {*numbers("said", first + read(f"{url}/301"))} == {*range(1, 501)}
    linked = read(f"{url}/450")
    assert numbers("said", linked) == [*range(445, 501)]
    assert notes(linked) == {"Not on this page: the posts before post 445": url}


@pytest.mark.parametrize(("is_mega", "left"), [(False, "30 later posts"), (True, "posts 21 to 50")])
def test_a_topic_says_that_its_later_posts_failed(origin, read, is_mega, left):
    url = topic(origin, 50, is_mega)
    origin.serve("/t/7/posts.json", "", status=500)
    assert notes(read(url)) == {f"Not read, because the API answered HTTP 500: {left}": f"{url}/21"}

"""A topic on a Discourse forum. Any host may be one, so a reply of another shape only means that it is not."""

from gateway.common.wire import Json
from gateway.extract.facts import iso_date
from gateway.extract.job import Reading
from gateway.extract.readers.fragments import html_to_markdown
from gateway.extract.sites.api import Api
from gateway.extract.sites.gaps import Gap, counted
from gateway.extract.sites.threads import Post, write_thread

_POSTS_AT_ONCE = 50
_MOST_POSTS = 300
_LIKE = 2  # Discourse's number for that action.


def read_topic(api: Api, root: str, slug: str, number: str, linked: str | None) -> Reading:
    """For a link to one post, Discourse starts a few posts before it, and the adapter reads on from there."""
    home, more = api.address(f"{root}/t/{slug}{number}"), api.address(f"{root}/t/{number}/posts.json")
    topic = api.get(f"{home}/{linked}.json" if linked else f"{home}.json").json()
    posts = _posts_in(topic)
    if (first := posts[0]["post_number"]) > 1:
        api.gaps.append(Gap(f"the posts before post {first}", home))
    if stream := topic["post_stream"].get("stream"):
        later = stream[stream.index(posts[-1]["id"]) + 1 :]
        left, failure = _read_by_id(api, more, posts, later)
    else:  # A topic of many thousands of posts, which Discourse marks `isMegaTopic`, comes without their ids.
        left, failure = _read_by_number(api, more, posts, topic)
    if left:
        api.gaps.append(Gap(left, f"{home}/{posts[-1]['post_number'] + 1}", failure))
    return write_thread(
        topic["title"],
        iso_date(topic.get("created_at")),
        [topic.get("closed") and "closed"],
        [_post(api, post) for post in posts if post.get("cooked") and not post.get("hidden")],
        api.gaps,
    )


def _read_by_id(api: Api, url: str, posts: list[Json], later: list[int]) -> tuple[str, str]:
    """Adds to `posts`. Returns words for those that are left, and the failure that stopped it."""
    had, failure = len(posts), ""
    wanted = later[: max(_MOST_POSTS - had, 0)]
    for first in range(0, len(wanted), _POSTS_AT_ONCE):
        ids = wanted[first : first + _POSTS_AT_ONCE]
        query = "&".join(f"post_ids%5B%5D={int(each)}" for each in ids)
        if failure := (reply := api.get(f"{url}?{query}", is_optional=True)).failure:
            break
        posts += (batch := _posts_in(reply.json()))
        if not batch or batch[-1]["id"] != ids[-1]:  # To go on after a short reply would leave a hole.
            break
    left = len(later) - later.index(posts[-1]["id"]) - 1 if len(posts) > had else len(later)
    return counted(left, "later post") if left else "", failure


def _read_by_number(api: Api, url: str, posts: list[Json], topic: Json) -> tuple[str, str]:
    """The same as `_read_by_id`."""
    highest, failure = topic.get("highest_post_number") or topic["posts_count"], ""
    while (last := posts[-1]["post_number"]) < highest and len(posts) < _MOST_POSTS:
        if failure := (reply := api.get(f"{url}?post_number={int(last)}&asc=true", is_optional=True)).failure:
            break
        if not (batch := [post for post in _posts_in(reply.json()) if post["post_number"] > last]):
            break
        posts += batch
    is_whole = last >= highest or posts[-1]["id"] == topic["post_stream"].get("lastId")
    return "" if is_whole else f"posts {last + 1} to {int(highest)}", failure


def _posts_in(reply: Json) -> list[Json]:
    return sorted(reply["post_stream"]["posts"], key=lambda post: post["post_number"])


def _post(api: Api, post: Json) -> Post:
    likes = sum(each.get("count", 0) for each in post.get("actions_summary", ()) if each.get("id") == _LIKE)
    answered = post.get("reply_to_post_number")
    byline = [
        post.get("username") or "a deleted user",
        iso_date(post.get("created_at")),
        f"post {post['post_number']}" + (f", in reply to {answered}" if answered else ""),
        likes and counted(likes, "like"),
        post.get("accepted_answer") and "accepted",
    ]
    return Post(byline, html_to_markdown(post["cooked"], api.job.url, api.job.url), [f"post_{post['post_number']}"])

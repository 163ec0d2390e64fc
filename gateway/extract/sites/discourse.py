"""A topic on a Discourse forum. Any host may be one, so a reply of another shape only means that it is not."""

from gateway.common.wire import Json
from gateway.extract.facts import iso_date
from gateway.extract.job import Reading
from gateway.extract.readers.fragments import html_to_markdown
from gateway.extract.sites.api import Api
from gateway.extract.sites.threads import Post, counted, write_thread

_POSTS_AT_ONCE = 50
_MOST_POSTS = 300
_LIKE = 2  # Discourse's number for that action.


def read_topic(api: Api, root: str, slug: str, number: str) -> Reading:
    topic = api.json(api.address(f"{root}/t/{slug}{number}.json"))
    posts = {post["id"]: post for post in topic["post_stream"]["posts"]}
    every_id = topic["post_stream"].get("stream", list(posts))
    missing = [each for each in every_id[:_MOST_POSTS] if each not in posts]
    for first in range(0, len(missing), _POSTS_AT_ONCE):
        query = "&".join(f"post_ids%5B%5D={int(each)}" for each in missing[first : first + _POSTS_AT_ONCE])
        if not (more := api.json(api.address(f"{root}/t/{number}/posts.json?{query}"), is_optional=True)):
            break
        posts |= {post["id"]: post for post in more["post_stream"]["posts"]}
    in_order = sorted(posts.values(), key=lambda post: post["post_number"])
    return write_thread(
        topic["title"],
        iso_date(topic.get("created_at")),
        [topic.get("closed") and "closed"],
        [_post(api, post) for post in in_order if post.get("cooked") and not post.get("hidden")],
        left_out=len(every_id) - len(posts),
    )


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
    return Post(byline, html_to_markdown(post["cooked"], api.job.url, api.job.url), f"post_{post['post_number']}")

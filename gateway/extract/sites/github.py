"""GitHub's files, READMEs, issues, pull requests and releases."""

from dataclasses import replace

from gateway.common.wire import Json
from gateway.extract.facts import iso_date
from gateway.extract.job import Reading
from gateway.extract.readers.markdown import tidy
from gateway.extract.reading import read
from gateway.extract.sites.api import Api
from gateway.extract.sites.threads import Post, counted, own_markdown, write_thread
from gateway.extract.writing import absolute, link

_API = "api.github.com"
_RAW = "application/vnd.github.raw+json"
_COMMENT_PAGES = 5
_ROLES = ("OWNER", "MEMBER", "COLLABORATOR")


def read_file(api: Api, repository: str, path: str) -> Reading:
    url = api.address(f"/{repository}/{path}", "raw.githubusercontent.com")
    reference, _, name = path.partition("/")
    body, content_type = b"", "text/plain"
    if api.address("", _API) in api.logins:  # The repository may be private.
        body = api.get(_address(api, repository, f"contents/{name}?ref={reference}"), _RAW, is_optional=True).body
    if not body:  # Only the raw host can tell where the name of a branch with a slash in it ends.
        body, content_type = api.get(url).body, api.get(url).content_type
    reading = read(replace(api.job, url=url, content_type=content_type), body)
    return replace(reading, title=reading.title or f"{name} in {repository}")


def read_readme(api: Api, repository: str) -> Reading:
    body = api.get(_address(api, repository, "readme"), _RAW).body
    reading = tidy(body.decode("utf-8-sig", errors="replace"), api.address(f"/{repository}/blob/HEAD/"))
    if not reading.content.strip():
        raise ValueError("the README is empty")
    return replace(reading, title=repository)


def read_issue(api: Api, repository: str, number: str) -> Reading:
    issue = api.json(_address(api, repository, f"issues/{number}"))
    comments = []
    if issue.get("comments", 1):
        comments = [*api.items(_address(api, repository, f"issues/{number}/comments?per_page=100"), _COMMENT_PAGES)]
    replies = [(each["created_at"], _post(api, each, "issuecomment-")) for each in comments]
    state = issue["state"]
    if "pull_request" in issue:
        state = "merged" if issue["pull_request"].get("merged_at") else "draft" if issue.get("draft") else state
        replies += _reviews(api, repository, number)
    elif issue.get("state_reason") and state == "closed":
        state = f"closed as {issue['state_reason'].replace('_', ' ')}"
    kind = "Pull request" if "pull_request" in issue else "Issue"
    labels = ", ".join(each["name"] for each in issue.get("labels", ()))
    return write_thread(
        issue["title"],
        iso_date(issue["created_at"]),
        [f"{kind} {number} of {repository}", state, labels and f"labels: {labels}"],
        [_post(api, issue, "issue-"), *(post for _, post in sorted(replies, key=lambda reply: reply[0]))],
        left_out=issue.get("comments", 0) - len(comments),
    )


def read_releases(api: Api, repository: str, latest: str | None, tag: str | None) -> Reading:
    if latest or tag:
        releases = [api.json(_address(api, repository, f"releases/tags/{tag}" if tag else "releases/latest"))]
    else:
        releases = api.json(_address(api, repository, "releases"))
    posts = [_release(api, each, has_files=bool(latest or tag)) for each in releases]
    title = f"{repository} {releases[0]['tag_name']}" if latest or tag else f"Releases of {repository}"
    return write_thread(title, iso_date(releases[0].get("published_at")), [], posts)


def _reviews(api: Api, repository: str, number: str) -> list[tuple[str, Post]]:
    found = []
    for review in api.json(_address(api, repository, f"pulls/{number}/reviews?per_page=100"), is_optional=True) or ():
        if review.get("submitted_at") and (review.get("body") or review["state"] != "COMMENTED"):
            verdict = review["state"].lower().replace("_", " ")
            found.append((review["submitted_at"], _post(api, review, "pullrequestreview-", f"review: {verdict}")))
    for remark in api.items(_address(api, repository, f"pulls/{number}/comments?per_page=100"), 3, is_optional=True):
        line = remark.get("line") or remark.get("original_line")
        place = f"on {remark.get('path')}" + (f" line {line}" if line else "")
        found.append((remark["created_at"], _post(api, remark, "discussion_r", place)))
    return found


def _post(api: Api, item: Json, anchor: str, remark: str = "") -> Post:
    role, likes = item.get("author_association"), (item.get("reactions") or {}).get("+1")
    byline = [
        (item.get("user") or {}).get("login", "ghost"),
        role in _ROLES and str(role).lower(),
        iso_date(item.get("created_at") or item.get("submitted_at")),
        remark,
        likes and counted(likes, "vote"),
    ]
    return Post(byline, own_markdown(item.get("body"), api.job.url), f"{anchor}{item.get('id')}")


def _release(api: Api, release: Json, *, has_files: bool) -> Post:
    tag, assets = release["tag_name"], release.get("assets", ()) if has_files else ()
    urls = [(each["name"], absolute(each["browser_download_url"], api.job.url)) for each in assets]
    files = "\n".join(f"- {link(name, url)}" for name, url in urls if url)
    byline = [
        tag,
        release.get("name") != tag and release.get("name"),
        iso_date(release.get("published_at")),
        release.get("prerelease") and "pre-release",
    ]
    return Post(byline, own_markdown(release.get("body"), api.job.url) + (files and f"\n\n### Files\n\n{files}"), tag)


def _address(api: Api, repository: str, rest: str) -> str:
    return api.address(f"/repos/{repository}/{rest}", _API)

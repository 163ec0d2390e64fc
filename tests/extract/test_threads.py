"""Each post of a thread comes out whole, under a heading with its own author, in the markup of many kinds of forum."""

import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gateway.extract.job import Job
from gateway.extract.reading import read as extract
from rig import page
from rig.pages import article, in_a_site, prose
from rig.web import HTML

POSTS = [
    ("ada", prose(2)),
    ("bram", "<p>Same here.</p>"),
    ("cleo", '<p>See <a href="/7">the seal list</a></p>'),
    ("ada", prose(1, 3) + "<pre>pump --reset\npump --start</pre>"),
    ("dov", "<p>Thanks, fixed.</p>"),
]
SAID = ["note 1", "Same here", "the seal list", "pump --start", "Thanks, fixed"]

# Each is filled with an author, a day of March, a number of votes and a text.
FORUMS = {
    "issue tracker": """<li class="note note-wrapper"><div class="note-header"><a class="author-name-link" href="/{0}">
        <span>{0}</span></a> <span class="role">Developer</span> <div class="header-footer"><a href="#note_{1}">
        <time datetime="2025-03-0{1}T09:00:00Z">2 weeks ago</time></a></div></div><div class="note-body">
        <div class="note-text md">{3}</div></div><button>Reply</button></li>""",
    "microdata": """<div class="topic-body crawler-post" id="post_{1}"><div class="meta"><span itemprop="author">
        <a href="/u/{0}"><span itemprop="name">{0}</span></a></span>
        <time datetime="2025-03-0{1}">March {1}, 2025</time>
        </div><div class="post" itemprop="text">{3}</div><div><span class="post-likes">{2} Likes</span></div></div>""",
    "profile beside the text": """<div class="post bg{1}"><div class="inner"><dl class="postprofile"><dt>
        <a class="username" href="memberlist.php?u={1}">{0}</a></dt><dd>Posts: 4{1}</dd>
        <dd>Joined: Jan 9, 2011 8:00 am</dd>
        </dl><div class="postbody"><h3><a href="#p{1}">Re: Pump</a></h3><p class="author">by <strong>
        <a class="username" href="memberlist.php?u={1}">{0}</a></strong> » Mar {1}, 2025 9:00 am</p>
        <div class="content">{3}</div><div class="signature">Sent from shed {1}</div></div></div></div>""",
    "table for each post": """<table id="post{1}"><tr><td class="thead">03-0{1}-2025, 09:00 AM</td><td>#{1}</td></tr>
        <tr><td><a class="bigusername" href="member.php?u={1}">{0}</a><div>Join Date: Jan 2011</div></td>
        <td><div id="post_message_{1}">{3}</div></td></tr></table>""",
    "byline after the text": """<div class="answer"><div class="vote-count">{2}</div><div class="cell">
        <div class="prose">{3}</div><div class="cards"><div class="card"><div>edited Apr 9, 2025 at 10:00</div>
        <div class="user-details"><a href="/users/0">editor</a></div></div><div class="card">
        <div>answered Mar {1}, 2025 at 9:00</div><div class="user-details"><a href="/users/{1}">{0}</a></div></div>
        </div></div></div>""",
    "byline in a footer": """<article class="comment">{3}<footer><a rel="author" href="/{0}">{0}</a>
        <time datetime="2025-03-0{1}">{1} March 2025</time></footer></article>""",
    "rows with no box": """<div class="head"><a href="user?id={0}">{0}</a> <span class="score">{2} points</span>
        <span class="age" title="2025-03-0{1}T09:00:00">3 hours ago</span></div><div class="words">{3}</div>""",
    "bug tracker": """<div class="bz_comment" id="c{1}"><div class="bz_comment_head">
        <span><a href="#c{1}">Comment {1}</a>
        </span> <span class="bz_comment_user"><span class="vcard"><span class="fn">{0}</span></span></span>
        <span class="bz_comment_time">2025-03-0{1} 09:00:00 UTC</span></div>
        <div class="bz_comment_text">{3}</div></div>""",
    "mailing list": """<div class="m"><div class="h"><div>From: {0} &lt;x@example.org&gt;</div>
        <div>Date: Mon, {1} Mar 2025 09:00</div></div><div class="b">{3}</div></div>""",
    "utility classes": """<div class="rounded border"><div class="flex"><a class="bold" href="/{0}">{0}</a><span
        class="grey">commented on Mar {1}, 2025</span></div><div class="p-4">{3}</div></div>""",
    "no classes": "<article>{3}<footer>Posted by {0} on {1} March 2025</footer></article>",
    "components": """<x-comment score="{2}"><div><a href="/user/{0}/">{0}</a> <a title="2025-03-0{1} 09:00">
        1 year</a> ago</div><div class="md">{3}</div></x-comment>""",
    "meaningless names": """<div class="x1"><div class="x2">{0} · 0{1}.03.2025 09:00</div>
        <div class="x3">{3}</div></div>""",
}


def thread(markup, posts=POSTS, head=""):
    written = "".join(markup.format(name, n, n + 10, text) for n, (name, text) in enumerate(posts, 1))
    return f"<h1>Pump will not start</h1>{head}<div>{written}</div>"


def sections(content):
    return re.split(r"(?m)^#{2,6} ", content)[1:]


@pytest.mark.parametrize("frame", [in_a_site, str], ids=["large", "small"])
@pytest.mark.parametrize("forum", FORUMS)
def test_each_post_stands_under_its_author_and_date(read, frame, forum):
    content = read(frame(thread(FORUMS[forum])))
    found = sections(content)
    assert [each.split()[0] for each in found] == [name for name, _ in POSTS]
    for day, (section, said) in enumerate(zip(found, SAID, strict=True), 1):
        heading = section.partition("\n")[0]
        assert said in section
        assert re.search(rf"\b0?{day}\b.*2025|2025-03-0{day}", heading)
        assert (f"· 1{day} " in heading) == ("{2}" in FORUMS[forum])
    assert not re.search("editor|Joined|Join Date|Sent from|Menu entry", content)


@settings(max_examples=60)
@given(
    st.sampled_from([name for name in FORUMS if name != "mailing list"]),
    st.lists(st.tuples(st.sampled_from(["ada", "bram", "cleo"]), st.integers(0, 3)), min_size=1, max_size=7),
)
def test_no_text_is_lost_or_credited_to_another(forum, replies):
    posts = [
        (name, f"<p>Reply number {n} here.</p>{prose(more, n)}")
        for n, (name, more) in enumerate([("dov", 1), *replies])
    ]
    content = extract(Job("https://a.example/", HTML), in_a_site(thread(FORUMS[forum], posts)).encode()).content
    found = [(each.split()[0], re.findall(r"number (\d)", each)) for each in sections(content)]
    assert found == [(name, [str(n)]) for n, (name, _) in enumerate(posts)]


def test_posts_are_in_the_outline_and_a_link_to_one_finds_it(gateway, origin):
    url = origin.serve("/", in_a_site(thread(FORUMS["bug tracker"].replace("<span>", '<span id="n{1}">'))), type=HTML)
    for fragment in ("#c3", "#n3"):
        assert page(gateway.fetch(url + fragment))["content"].startswith("## cleo · 2025-03-03")


@pytest.mark.parametrize(
    "mark",
    [
        '<div class="answer" itemprop="acceptedAnswer">',
        '<div class="answer is-solution">',
        '<div class="answer"><svg role="img" aria-label="Accepted answer"></svg>',
        '<div class="answer"><span class="badge">Best answer</span>',
    ],
)
def test_only_the_accepted_answer_is_marked(read, mark):
    markup = FORUMS["byline after the text"].replace(
        '<div class="cell">', '<div class="cell"><i class="accepted-icon"></i>'
    )
    *before, last = thread(markup).split('<div class="answer">')
    found = sections(read(in_a_site('<div class="answer">'.join(before) + mark + last)))
    assert ["accepted answer" in each for each in found] == [False] * 4 + [True]


def test_comments_stay_under_their_answer_and_are_not_taken_for_its_author(read):
    remarks = "".join(
        f"""<li class="comment"><div><span>Check the float switch {n} first, on answer {{1}}.</span>
        <div><a itemprop="author" href="/users/9">remarker{n}</a></div></div></li>"""
        for n in range(3)
    )
    markup = FORUMS["byline after the text"].removesuffix("</div>") + f'<ul class="comments">{remarks}</ul></div>'
    found = sections(read(in_a_site(thread(markup))))
    assert [each.split()[0] for each in found] == [name for name, _ in POSTS]
    assert re.findall(r"on answer \d|remarker\d", found[1]) == [
        x for n in range(3) for x in ("on answer 2", f"remarker{n}")
    ]


def test_comments_that_share_a_class_with_the_posts_are_not_taken_for_them(read):
    remark = f'<li class="comment"><span>{{1}}: {prose(1, 7)[3:-4]}</span> <a class="author" href="/u/z">zed</a></li>'
    markup = FORUMS["byline after the text"].replace('"cell"', '"left cell"').removesuffix("</div>")
    found = sections(read(in_a_site(thread(f'{markup}<div class="cell comments"><ul>{remark}</ul></div></div>'))))
    assert [each.split()[0] for each in found] == [name for name, _ in POSTS]
    assert all(said in each for each, said in zip(found, SAID, strict=True))


def test_an_opening_post_with_a_class_of_its_own_is_a_post(read):
    posts = [(f"user{n}", prose(1, n)) for n in range(12)]
    html = thread(FORUMS["issue tracker"].replace("note-body", "note-body later"), posts).replace(" later", "", 1)
    assert [each.split()[0] for each in sections(read(in_a_site(html)))] == [name for name, _ in posts]


def test_a_post_with_no_author_is_not_added_to_the_one_before(read):
    html = thread(FORUMS["microdata"]).replace('<a href="/u/cleo"><span itemprop="name">cleo</span></a>', "")
    assert sections(read(in_a_site(html)))[2].startswith("Unknown author · March 3, 2025")


def test_a_quoted_or_answered_name_is_not_the_author(read):
    quote = '<blockquote><cite><a class="username" href="/u/ada">ada</a> wrote:</cite><p>It hums.</p></blockquote>'
    markup = FORUMS["microdata"].replace("{3}", f"{quote}{{3}}")
    markup = markup.replace('<div class="post" ', '<div>In reply to <a href="/u/zed">zed</a></div><div class="post" ')
    assert [each.split()[0] for each in sections(read(in_a_site(thread(markup))))] == [name for name, _ in POSTS]


def test_replies_are_headings_one_level_down(read):
    def comment(name, replies=""):
        return f"""<div class="thing"><div class="entry"><p class="tagline">
            <a class="author" href="/user/{name}">{name}</a>
            <time>2 days ago</time></p><div class="md"><p>So says {name}, at some length.</p></div></div>
            <div class="child">{replies}</div></div>"""

    def row(name, indent):
        return f"""<tr class="athing"><td><table><tr><td indent="{indent}"></td><td>
            <div><a href="user?id={name}">{name}</a>
            <span class="age">2 days ago</span></div>
            <div class="commtext">So says {name}.</div></td></tr></table></td></tr>"""

    nested = comment("ada", comment("bram", comment("cleo")) + comment("dov")) + comment("eli")
    indented = "".join(map(row, ["ada", "bram", "cleo", "dov", "eli"], [0, 1, 2, 1, 0]))
    for html in (f"<div>{nested}</div>", f"<table>{indented}</table>"):
        found = re.findall(r"(?m)^##+ \w+", read(in_a_site(f"<h1>Pump</h1>{html}")))
        assert found == ["## ada", "### bram", "#### cleo", "### dov", "## eli"]


@pytest.mark.parametrize(
    ("head", "state"),
    [
        ('<div><span class="issuable-status-badge">Geschlossen</span></div>', "Geschlossen"),
        ('<div><span class="label">Merged</span></div>', "Merged"),
        ("<table><tr><th>Status:<td>RESOLVED FIXED" + "<tr><th>Product:<td>Pumps and tanks" * 9 + "</table>", "FIXED"),
    ],
)
def test_a_thread_keeps_its_state(read, head, state):
    assert state in read(in_a_site(thread(FORUMS["issue tracker"], head=head))).partition("## ada")[0]


def test_a_posts_own_headings_go_under_it(read):
    content = read(thread(FORUMS["microdata"], [("ada", f"<h2>Steps</h2>{prose()}"), ("bram", prose(1, 5))]))
    assert re.findall(r"(?m)^##+ \w+", content) == ["## ada", "### Steps", "## bram"]


def test_a_list_of_articles_with_bylines_is_no_thread(read):
    card = """<div class="card"><h2><a href="/a{1}">Pump story {1}</a></h2><div><a rel="author" href="/{0}">{0}</a>
        <time>March {1}, 2025</time></div><div class="summary">{3}</div></div>"""
    content = read(in_a_site(thread(card, [(name, prose(1, n)) for n, (name, _) in enumerate(POSTS)])))
    assert [each[:13] for each in sections(content)] == [f"[Pump story {n}" for n in range(1, 6)]


@pytest.mark.parametrize(
    "footer",
    [
        '<footer><p>Posted by <a href="/ada">Ada Quill</a> on 3 March 2025</p></footer>',
        '<div class="entry-footer"><div class="author">Ada Quill</div><div>3 March 2025</div></div>',
        "<footer><address>Ada Quill</address><p><time>3 March 2025</time></p></footer>",
    ],
)
def test_an_articles_byline_stays_though_it_is_in_a_footer(read, footer):
    content = read(article().replace("</article>", f"{footer}</article>"))
    assert ("Ada Quill" in content, "3 March 2025" in content, "All rights" in content) == (True, True, False)

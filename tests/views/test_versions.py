"""Which version of a manual a page is from, and which one a question names."""

import pytest

from gateway.views.versions import other_versions, version_of

DJANGO, POSTGRES, NODE = (
    "https://docs.djangoproject.com/en/",
    "https://www.postgresql.org/docs/",
    "https://nodejs.org/docs/",
)
PAGES = {
    **{f"{DJANGO}{version}/ref/settings/": "Settings" for version in ("3.2", "5.1", "5.10")},
    f"{DJANGO}5.1/releases/3.2/": "Django 3.2 release notes",
    f"{DJANGO}stable/ref/settings/": "Settings - Django 6.0 documentation",
    **{f"{POSTGRES}{version}/wal.html": "Write-ahead log" for version in ("15", "16", "current")},
    **{f"{NODE}{folder}api/fs.html": "File system" for folder in ("latest-v18.x/", "v20.1.0/", "")},
    **{f"https://github.com/postgresql/a/issues/{number}/": "An issue" for number in (15, 16)},
}


@pytest.mark.parametrize(
    ("question", "manual", "kept"),
    [
        ("Django 5.1 what is the default of USE_TZ?", DJANGO, ["5.1/ref/settings/", "5.1/releases/3.2/"]),
        ("USE_TZ in django==5.1.2.", DJANGO, ["5.1/ref/settings/", "5.1/releases/3.2/"]),
        ("USE_TZ (3.2 or 5.10)", DJANGO, ["3.2/ref/settings/", "5.10/ref/settings/"]),
        ("USE_TZ in 6.0", DJANGO, ["stable/ref/settings/"]),
        ("wal_level in PostgreSQL 15?", POSTGRES, ["15/wal.html"]),
        ("postgres 15.4 wal_level", POSTGRES, ["15/wal.html"]),
        ("version 16 wal_level", POSTGRES, ["16/wal.html"]),
        ("fs.cp in v18", NODE, ["latest-v18.x/api/fs.html"]),
        ("Node 20 fs.cp", NODE, ["v20.1.0/api/fs.html"]),
    ],
)
def test_a_named_version_narrows_its_own_manual_alone(question, manual, kept):
    expected = {url for url in PAGES if url.startswith(manual)} - {manual + each for each in kept}
    assert other_versions(question, PAGES, PAGES.get) == expected


@pytest.mark.parametrize(
    "question",
    ["USE_TZ", "Django 4.2 USE_TZ", "wait 15 seconds", "Does Django run on Python 3?", "bind 5.1.0.0.1", "utf16"],
)
def test_other_numbers_narrow_nothing(question):
    assert other_versions(question, PAGES, PAGES.get) == set()


@pytest.mark.parametrize(
    ("url", "title", "version"),
    [
        (f"{DJANGO}5.1/releases/3.2/", "Django 3.2 documentation", "5.1"),
        (f"{DJANGO}stable/", "Settings - Django 6.0 documentation", "6.0"),
        (f"{POSTGRES}current/wal.html", "PostgreSQL: Documentation: 17: 28.3. Write-ahead log", "17"),
        ("https://nodejs.org/api/fs.html", "File system | Node.js v22.1.0 Documentation", "22.1.0"),
        ("https://docs.python.org/3/library/os.html", "os", "3"),
        ("https://gcc.gnu.org/onlinedocs/gcc-13.2.0/gcc/", "", "13.2.0"),
        ("https://docs.rs/tokio/1.38.0/tokio/", "", "1.38.0"),
        ("https://example.com/2024/05/post/", "5.1. Data structures", ""),
        ("https://doi.org/10.1145/359545", "Section 5.1", ""),
        ("https://example.com/page?from=/v2/", "", ""),
    ],
)
def test_the_version_comes_from_the_url_or_else_the_title(url, title, version):
    assert version_of(url, title) == version

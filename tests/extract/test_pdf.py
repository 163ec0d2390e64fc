import pytest

from rig import code, page
from rig.pdf import pdf


@pytest.mark.parametrize("label", ["application/pdf", "application/octet-stream", None])
def test_a_pdf_is_text_with_page_marks(gateway, origin, label):
    body = pdf(["First line", " [Page 9 of 9]"], [], ["Last page"], title="Pump manual")
    read = page(gateway.fetch(origin.serve("/manual", body, type=label)))
    assert (read["title"], read["date"]) == ("Pump manual", "2024-03-05")
    assert read["content"] == (
        "[Page 1 of 3]\n\nFirst line\n\\[Page 9 of 9]\n\n[Page 2 of 3: no text]\n\n[Page 3 of 3]\n\nLast page"
    )


def test_a_damaged_page_does_not_cost_the_others(gateway, origin):
    body = pdf(["one"], ["two"]).replace(b"/Kids [5 0 R 7 0 R]", b"/Kids [5 0 R 0 0 R]")
    read = page(gateway.fetch(origin.serve("/", body, type="application/pdf")))
    assert read["content"] == "[Page 1 of 2]\n\none\n\n[Page 2 of 2: damaged]"


def test_a_fragment_names_a_page(gateway, origin):
    url = origin.serve("/a.pdf", pdf(["one"], ["two"]), type="application/pdf")
    assert page(gateway.fetch(f"{url}#page=2&zoom=50"))["content"] == "[Page 2 of 2]\n\ntwo"


@pytest.mark.parametrize(
    ("body", "error", "why"),
    [
        (pdf([], []), "no_content", "scan"),
        (pdf(["secret"], locked=True), "unsupported_type", "encrypted"),
        (pdf(["cut short"])[:60], "bad_response", "damaged"),
    ],
    ids=["scanned", "encrypted", "damaged"],
)
def test_an_unreadable_pdf_says_why(gateway, origin, body, error, why):
    reply = gateway.fetch(origin.serve("/", body, type="application/pdf"))
    assert code(reply) == error
    assert why in reply["error"]["message"]

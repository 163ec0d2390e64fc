"""Symbols as terms, the language of a question, and the terms that manuals define."""

import pytest

from gateway.retrieval.analysis.language import is_english
from gateway.retrieval.analysis.terms import Kind, terms
from gateway.retrieval.analysis.text_layout import lay_out_text

MANUAL_PAGE = """```
PUMP(8)                    PUMP(8)

OPTIONS
       These are read at the start.

       -q     Print nothing.

       flow_limit (10)
              The most litres in a second.

              Zero turns the limit off.
```

After it.

```
code
   indented
```
"""


def texts(text):
    return [term.text for term in terms(text, "en")]


def sections(content):
    """The text of each chunk, and the name of its section."""
    layout = lay_out_text(content, [])
    chunks = zip(layout.starts, layout.ends, layout.sections, strict=True)
    return [(content[start:end], layout.names[section]) for start, end, section in chunks]


@pytest.mark.parametrize("form", ["{}", "{}?", "{},", "{}.", "`{}`", "`{}`?", '"{}"?', "‘{}’", "({})", "**`{}`**"])
@pytest.mark.parametrize(
    "symbol", ["$?", "$@", "$#", "$$", "$_", "$0", "C++", "C#", ".NET", "%s", "?.", "??", "**", "->", "->>", "...", "~"]
)
def test_a_symbol_is_a_term_however_it_is_set_off(symbol, form):
    assert symbol.lower() in texts(form.format(symbol))


@pytest.mark.parametrize(
    ("text", "term"),
    [
        ("status=$?;", "$?"),
        ("user?.name", "?."),
        ("node->next", "->"),
        ("x**2", "**"),
        ("C/C++17", "c++"),
        ("用C++写", "c++"),
        ("C\\#", "c#"),
        ("\\*\\*", "**"),
        ("`?`", "?"),
        ("\u2212o", "-o"),
    ],
)
def test_a_symbol_is_found_in_code_and_in_markup(text, term):
    assert term in texts(text)


def test_markup_and_punctuation_are_not_terms():
    assert texts("## **bold** | --- | - item ? a#b") == ["bold", "item", "a", "b"]


def test_c_is_not_its_successors():
    assert texts("C C++ C#") == ["c", "c++", "c#"]


def test_japanese_gives_characters_and_pairs_and_marks_its_grammar():
    assert terms("接続は、水", "ja") == [
        *[("接", Kind.CHARACTER), ("続", Kind.CHARACTER)],
        *[("接続", Kind.GRAM), ("続は", Kind.STOP), ("水", Kind.WORD)],
    ]


@pytest.mark.parametrize("question", ["sin cos tan", "sin cos tan?", "sin cos tan functions", "DES MIT", "delay in µs"])
def test_a_few_short_names_do_not_make_a_question_foreign(question):
    assert is_english(question)


@pytest.mark.parametrize(
    "question",
    [
        "Wie funktioniert das Caching?",
        "wie kann ich den Port einstellen",
        "¿Cuándo caduca una conexión inactiva?",
        "comment changer le port dans une configuration",
        "Где журнал?",
        "如何配置 max_wal_size",
    ],
)
def test_a_foreign_question_is_known(question):
    assert not is_english(question)


def test_a_preformatted_manual_page_has_a_section_for_each_option():
    found = sections(MANUAL_PAGE)
    assert [name for text, name in found if "Print nothing" in text] == ["-q"]
    assert [name for text, name in found if "Zero turns" in text] == ["flow_limit (10)"]
    assert "code" not in [name for _, name in found]


def test_terms_that_share_a_description_all_name_it():
    assert [name for _, name in sections("\\-p\n\n\\--patch\n\nChoose the changes.\n")] == ["-p, --patch"]


@pytest.mark.parametrize(
    "content",
    [
        "quiet Same as -q.\ndrain If set, the tank is emptied.\nfill Same as -f.\n",
        "| quiet | Same as -q. |\n| --- | --- |\n| fill | Same as -f. |\n| drain | If set, the tank is emptied. |\n",
        f"drain\n\n{'It takes a while. ' * 9}\n\n[Page 2 of 9]\n\nIf set, the tank is emptied.\n",
    ],
)
def test_a_definition_in_a_pdf_is_under_its_name(content):
    assert [name for text, name in sections(content) if "emptied" in text] == ["drain"]

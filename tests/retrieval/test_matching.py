"""Which words find which."""

from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st

from gateway.retrieval.analysis.analysis import Analysis, analyse
from gateway.retrieval.analysis.language import detect_language
from gateway.retrieval.analysis.terms import terms
from gateway.retrieval.candidate import Candidate
from gateway.retrieval.matches import Matches
from gateway.retrieval.wanted import words_of
from rig.ranking import FILLER, ask, markdown, passages, text

LANGUAGES = {
    "de": (
        "Die Gärtner haben das Beet gegossen, und sie sind danach auch nicht mehr zu dem Haus gegangen.",
        "Die Zugriffsgeschwindigkeit der Festplatte wird täglich gemessen.",
        "Wie hoch ist die Geschwindigkeit von Festplatten?",
    ),
    "fr": (
        "Les jardiniers ont arrosé le massif, et ils sont ensuite rentrés dans une maison avec leurs outils.",
        "Les clés périmées sont révoquées chaque été.",
        "Quand revoquer une cle perimee ?",
    ),
    "es": (
        "Los jardineros regaron el huerto, y después ellos se fueron para una casa con sus herramientas.",
        "Las conexiones inactivas caducan tras un minuto.",
        "¿Cuándo caduca una conexión inactiva?",
    ),
    "ru": (
        "Садовники полили грядку, и после этого они уже не вернулись к дому.",
        "Журналы хранятся на отдельном разделе.",
        "Где хранится журнал?",
    ),
    "ar": (
        "سقى البستاني الحديقة في الصباح ثم عاد إلى البيت من هذا الطريق.",
        "تُحفَظ السجلات في قرص منفصل.",
        "أين تحفظ سجلات؟",
    ),
    "hi": ("माली ने बगीचे में पानी दिया और वह घर को चला गया है।", "पासवर्ड तिजोरी में रखे जाते हैं।", "पासवर्ड कहाँ है?"),
    "ja": ("庭師は花壇に水をやり、砂利をならしました。", "接続は三十秒で切断されます。", "接続はいつ切断されますか？"),
    "zh": ("园丁给花坛浇了水，然后回家了。", "空闲连接会在三十秒后断开。", "连接什么时候断开？"),
    "ko": ("정원사는 화단에 물을 주었습니다.", "로그는 별도의 디스크에 저장됩니다.", "로그를 어디에 저장하나요?"),
    "th": ("คนสวนรดน้ำต้นไม้แล้วกลับบ้าน", "รหัสผ่านจะหมดอายุภายในสามสิบวัน", "รหัสผ่านหมดอายุเมื่อไร"),
}


@pytest.mark.parametrize("language", LANGUAGES)
def test_a_question_finds_its_answer_in_each_language(language):
    filler, answer, question = LANGUAGES[language]
    content = "".join(f"## {n}\n\n{answer if n == 17 else filler}\n\n" for n in range(40))
    assert detect_language(content) == language
    assert ask(content, question, room=len(answer) + 25) == [("17", answer)]


@pytest.mark.parametrize(
    ("question", "answer", "decoy"),
    [
        ("max_wal_size", "Raise `max_wal_size` first.", "The size of the WAL has no max."),
        ("max wal size", "Raise max\\_wal\\_size first.", "The size is fixed."),
        ("max_retry_count", "Raise maxRetryCount first.", "A retry may count towards the max."),
        ("TaskGroup.create_task", "Call asyncio.TaskGroup.create_task() here.", "Create a group for each task."),
        ("--force-with-lease", "Push with --force-with-lease here.", "The lease stays in force."),
        ("what does -N do", "Pass -N for the whole lot.", "Pass -n for a dry run."),
        ("what is `any` for", "The any() builtin stops early.", "What is it for, then?"),
        ("what does ->> give", "The `->>` form gives text.", "The `->` form gives JSON."),
        ("changes in 3.11.2", "Changes came in 3.11.2 only.", "Changes came in 3.2.11 only."),
        ("erase a cache folder", "Delete the cache directory.", "Warm the cache early."),
        ("ＣＡＦÉ", "Meet at the cafe.", "Meet at the gate."),
    ],
)
def test_the_closest_match_comes_first(question, answer, decoy):
    assert text(f"## A\n\n{decoy}\n\n{FILLER}## B\n\n{answer}\n\n{FILLER}", question, room=len(answer) + 25) == answer


@pytest.mark.parametrize(
    "question", ['"quota" AND NOT "reset', "quota* NEAR(reset)", "(quota|reset)+[", "-quota +reset"]
)
def test_query_syntax_is_only_words(question):
    assert "The quota is reset at noon." in text(f"{FILLER}## Limits\n\nThe quota is reset at noon.\n", question)


@pytest.mark.parametrize(
    "question", ["Who painted the Mona Lisa?", "what is the and its", "What number of moons orbit Jupiter?", "?!", "猫"]
)
def test_a_question_on_another_subject_gets_nothing(question):
    assert ask(FILLER, question) == []


def test_words_in_another_script_than_the_pages_are_stemmed():
    assert text(f"{FILLER}## A\n\nНовые дни недели.", "новый день неделя") == "Новые дни недели."


def test_a_links_address_is_not_matched():
    assert ask(f"{FILLER}See [the guide](https://example.com/zeppelin).", "zeppelin") == []


def test_a_heading_counts_for_the_text_under_it():
    content = f"# Guide\n\n{FILLER}## Uploads\n\n### Limit\n\nTen a day.\n\n## Downloads\n\n### Limit\n\nFive a day.\n"
    assert ask(content, "limit on downloads", room=60) == [("Guide > Downloads > Limit", "Five a day.")]


@pytest.mark.parametrize(
    ("question", "entry", "decoy"),
    [
        ("What timeout has child.exec?", "child.exec(command)", "child.execFile(file)"),
        ("What timeout has create()?", "Set.create(fields)", "Set.get_or_create(create)"),
        ("What timeout has `extra`?", "extra()", "Max(extra)"),
        ("What timeout has --force?", "--force", "--force-with-lease, --force-if"),
        ("What timeout has wal_size?", "wal\\_size (integer)", "max_wal_size, wal_size_x"),
    ],
)
def test_an_entry_that_the_question_names_beats_one_with_a_like_name(question, entry, decoy):
    content = f"## {decoy}\n\nThe timeout is its timeout.\n\n{FILLER}## {entry}\n\nThe timeout is long, by default.\n"
    assert [heading for heading, _ in ask(content, question, room=80)] == [entry]


def test_sources_share_the_room_by_merit():
    sources = [
        markdown(FILLER),
        markdown(f"{FILLER}## A\n\nThe zeppelin is blue."),
        markdown(f"{FILLER}## B\n\nThe zeppelin docks at the mast."),
    ]
    assert [each.source for each in passages(sources, "Where does the zeppelin dock?", room=60)] == [2]
    assert [each.source for each in passages(sources, "zeppelin")] == [1, 2]


@given(st.lists(st.lists(st.sampled_from(["pump", "the", "tank_top", "-n", "水槽", "valve,"])).map(" ".join)))
def test_a_stored_analysis_counts_each_term_within_its_own_chunk(texts):
    source = markdown("".join(f"## {number}\n\n{each}.\n\n" for number, each in enumerate(texts)))
    candidate = Candidate(source, Analysis.unpack(analyse(source).pack()))
    language, chunks = candidate.analysis.language, range(candidate.analysis.chunks)
    bags = [Counter(term.text for term in terms(candidate.words(chunk), language)) for chunk in chunks]
    words = words_of("the pump -n 水槽 valve", language)
    counts = Matches(candidate.analysis, words).counts.tolist()
    assert counts == [[bag[each.term] for bag in bags] for each in words.wanted]


def test_two_words_side_by_side_beat_the_same_two_apart():
    apart, together = "Gates shut early and stay so until the flood.", "Stay shut early and so until the flood gates."
    assert text(f"## A\n\n{apart}\n\n{FILLER}## B\n\n{together}\n\n{FILLER}", "flood gates", room=70) == together


def test_the_tokenizer_gives_an_identifier_whole_and_in_parts():
    assert [term.text for term in terms("getHTTPHeaders(--dry-run)", "en")] == [
        *("gethttphead", "get", "http", "header"),
        *("dryrun", "dri", "run", "--dry-run"),
    ]

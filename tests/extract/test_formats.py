"""Which reader a body goes to, by its media type, its file name and its bytes."""

import pytest

from gateway.common.wire import Code, GatewayError
from gateway.extract.formats import FORMATS, HEAD_BYTES, TEXT
from gateway.extract.job import Job
from gateway.extract.reading import read

SOURCE = "export const café = <T>(gate: T) => gate;\n"


def reading(body, label, path="/file"):
    return read(Job(f"https://a.example{path}", label), body)


@pytest.mark.parametrize("entry", [*FORMATS, TEXT], ids=lambda entry: entry.reader)
def test_every_format_has_its_reader(entry):
    assert callable(entry.load_reader())


@pytest.mark.parametrize(
    "label",
    [
        "",
        "plain",
        "binary/octet-stream",
        "Application/Octet-Stream",
        "application/javascript",
        "application/x-sh",
        "application/toml",
        "application/x-yaml",
        "application/x-ndjson",
        "application/x-httpd-php",
        "application/vnd.github.v3.diff",
        "application/vnd.oai.openapi+yaml",
        "application/pgp-keys",
        "image/svg+xml",
        "video/mp2t",
    ],
)
def test_text_passes_through_under_any_label_for_text(label):
    assert reading(SOURCE.encode(), label).content == SOURCE


@pytest.mark.parametrize(
    ("path", "label"),
    [
        ("/gate.d.ts?v=2", "video/vnd.dlna.mpeg-tts"),
        ("/gate.MTS", "model/vnd.mts"),
        ("/lib.rs", "application/rls-services+xml"),
        ("/view.m", "application/vnd.wolfram.mathematica.package"),
        ("/go.mod", "audio/x-mod"),
        ("/setup.ps1", "application/postscript"),
        ("/prices.csv", "application/vnd.ms-excel"),
    ],
)
def test_a_mislabelled_source_file_is_judged_by_its_bytes(path, label):
    assert reading(SOURCE.encode(), label, path).content == SOURCE
    with pytest.raises(GatewayError, match=label.partition("+")[0]):
        reading(b"G@\x11\x10" + bytes(range(184)), label, path)


@pytest.mark.parametrize(
    "label", ["application/x-protobuf", "application/wasm", "application/msword", "application/x-new", "audio/ogg"]
)
@pytest.mark.parametrize("parameters", ["", "; charset=utf-8"])
def test_a_type_that_is_not_text_is_refused_even_if_its_bytes_could_be(label, parameters):
    with pytest.raises(GatewayError, match=label) as refusal:
        reading(b"\n\x0bNorth pier\x12\x04open", label + parameters)
    assert refusal.value.code == Code.UNSUPPORTED_TYPE


@pytest.mark.parametrize(
    ("label", "encoding"),
    [("", "utf-16"), ("text/plain", "utf-8-sig"), ("text/plain; charset=UTF-16BE", "utf-16-be")],
)
def test_a_byte_order_mark_or_a_charset_is_enough(label, encoding):
    assert reading(SOURCE.encode(encoding), label).content == SOURCE


def test_text_that_starts_like_a_bitmap_is_text_wherever_its_head_ends():
    text = "BMW".ljust(HEAD_BYTES - 1) + "é"
    assert reading(text.encode(), "text/plain").content == text


def test_an_error_page_under_a_documents_type_is_read_as_html():
    assert reading(b"<!doctype html><p>Please sign in.", "application/pdf", "/a.pdf").content == "Please sign in."

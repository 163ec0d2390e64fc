"""A stream of bytes to requests."""

import json

from fuzz.draw import Draw, assert_safe, assert_sendable
from gateway.common.wire import MAX_LINE_BYTES
from gateway.daemon import framing

FIELDS = ["id", "tool", "op", "args", "agent", "token", "run", "fresh", "prefix", "target"]
WORDS = [*FIELDS, "ping", "cancel", "", "\\", "\\u", "d83d", "\ud83d", "\ude00", '"', "A" * 255]


def check(data):
    draw = Draw(data)
    stream = b"\n".join(draw.several(lambda: _line(draw), 3)) + b"\n"
    *sent, _ = stream.split(b"\n")
    fitting = next((n for n, line in enumerate(sent) if len(line) > MAX_LINE_BYTES), len(sent))
    cuts = sorted(draw.several(lambda: draw.pick([0, MAX_LINE_BYTES]) + draw.below(200), 6))
    assert _split(stream, cuts) == (sent[:fitting], fitting < len(sent))
    for line in (*sent[:fitting], data):
        _check_line(line)


def _line(draw):
    message = {"id": 1, draw.pick(["op", "tool"]): "ping"}
    message |= draw.several(lambda: (draw.pick(WORDS), draw.json(WORDS)), 3)
    text = json.dumps(message, ensure_ascii=not draw.rarely())
    line = draw.pick([b"", b"\xef\xbb\xbf", b" "]) + draw.damaged(text.encode(errors="surrogatepass"))
    return line.ljust(MAX_LINE_BYTES + draw.below(2)) if draw.rarely(200) else line + draw.pick([b"", b"\r"])


def _split(stream, cuts):
    lines, received = framing.Lines(), []
    try:
        for start, end in zip([0, *cuts], [*cuts, None], strict=True):
            lines.feed(stream[start:end])
            received.extend(iter(lines.next, None))
    except framing.LineTooLongError:
        return received, True
    return received, False


def _check_line(line):
    try:
        request = framing.parse(line)
    except framing.BadRequestError as error:
        assert_sendable(error)
        call_id = error.call_id
    else:
        call_id, message = request.id, json.loads(line)  # Another parser must see the same request.
        assert message.keys() <= set(FIELDS)
        assert call_id == _mended(message["id"])
        assert not isinstance(request.args, str) or request.args == _mended(message["args"])
        assert (request.tool is None) != (request.op is None)
        assert request.agent
        assert_safe(request.agent)
    [echo] = framing.encode({"id": call_id}).splitlines()
    assert json.loads(echo) == {"id": call_id}


def _mended(value):
    return value.encode("utf-16", "surrogatepass").decode("utf-16", "replace") if isinstance(value, str) else value

"""Bytes as a series of choices, so that even random ones make an input that gets past the first check."""

import io
import re

import orjson

ODD = [*"\0\t\n\r \x1b\x7f\x85\x9b\xa0\xad\u200b\u2028\ufeff\U000e0041éİß😀", "\x1b[31m", "\x1b]0;x\x07", "\r\n"]
_UNSAFE = re.compile("[\0-\x08\x0e-\x1f\x7f-\x9f\ud800-\udfff\U000e0000-\U000e007f]|\r(?!\n)")


class Draw:
    """Once the bytes run out, every choice is the first."""

    def __init__(self, data):
        self.take = io.BytesIO(data).read

    def below(self, bound):
        return int.from_bytes(self.take(1 if bound <= 256 else 2)) % bound

    def rarely(self, odds=8):
        return self.below(odds) == odds - 1

    def pick(self, choices):
        return choices[self.below(len(choices))]

    def several(self, make, most):
        return [make() for _ in range(self.below(most + 1))]

    def text(self, pieces, most=6):
        def piece():
            if not self.rarely():
                return self.pick(pieces)
            return self.take(3).decode(errors="ignore") if self.rarely(3) else self.pick(ODD)

        return "".join(self.several(piece, most))

    def json(self, pieces, depth=2):
        match self.below(8 if depth else 6):
            case 4:
                return self.pick([0, 1, 2, -1, 11, 1.0, 1.5, 1e300, 10**17, 2**63])
            case 5:
                return self.pick([None, True, False, [], {}])
            case 6:
                return self.several(lambda: self.json(pieces, depth - 1), 8)
            case 7:
                return dict(self.several(lambda: (self.pick(pieces), self.json(pieces, depth - 1)), 3))
        return self.text(pieces, 3)

    def damaged(self, data):
        if not self.rarely():
            return data
        at = self.below(len(data) + 1)
        return data[:at] + self.take(self.below(4)) + data[at + self.below(4) :]


def assert_safe(*texts):
    for text in texts:
        assert not _UNSAFE.search(text), ascii(text)


def assert_sendable(error):
    assert_safe(error.message)
    assert orjson.loads(orjson.dumps(error.as_reply())) == error.as_reply()

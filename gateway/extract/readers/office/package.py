"""The ZIP archive of XML parts that an Office document is."""

import io
import posixpath
import zipfile
import zlib

from lxml import etree

from gateway.common.wire import Code, GatewayError

MAX_PARTS = 20_000

Element = etree._Element
_PARSER = etree.XMLParser(resolve_entities=False, no_network=True)
_ENCRYPTED_FLAG = 1


class Package:
    def __init__(self, body: bytes, max_bytes: int) -> None:
        try:
            with zipfile.ZipFile(io.BytesIO(body)) as archive:
                members = archive.infolist()
                _check(members, max_bytes)
                # A member can understate its size, so no more than the stated size is ever unpacked.
                self.parts = {each.filename: archive.open(each).read(each.file_size) for each in members}
        except (zipfile.BadZipFile, zlib.error, EOFError, ValueError, NotImplementedError):
            raise damaged() from None

    def parse(self, name: str) -> Element:
        try:
            return etree.fromstring(self.parts[name], _PARSER)
        except (KeyError, etree.XMLSyntaxError):
            raise damaged() from None

    def save(self, name: str, root: Element) -> None:
        self.parts[name] = etree.tostring(root, encoding="utf-8")

    def relations(self, name: str, kind: str) -> dict[str, str]:
        """By id, the parts or URLs of this `kind` that the part `name` refers to. "" is the package itself."""
        folder, file = posixpath.split(name)
        listing = posixpath.join(folder, "_rels", f"{file}.rels")
        targets = {}
        for each in self.parse(listing).iter("{*}Relationship") if listing in self.parts else ():
            if each.get("Type", "").endswith(f"/{kind}"):
                target = each.get("Target", "")
                if each.get("TargetMode") != "External":
                    target = posixpath.normpath(posixpath.join("/", folder, target)).lstrip("/")
                targets[each.get("Id", "")] = target
        return targets

    def main_part(self) -> str:
        return next(iter(self.relations("", "officeDocument").values()), "")

    def property(self, name: str) -> str:
        is_there = "docProps/core.xml" in self.parts
        return (self.parse("docProps/core.xml").findtext(f"{{*}}{name}") or "") if is_there else ""

    def to_bytes(self) -> bytes:
        with zipfile.ZipFile(buffer := io.BytesIO(), "w") as archive:
            for name, content in self.parts.items():
                archive.writestr(zipfile.ZipInfo(name), content)
        return buffer.getvalue()


def attribute(element: Element, name: str) -> str | None:
    """An attribute with a namespace, whichever that is: strict and transitional documents differ in it."""
    return next((str(value) for key, value in element.items() if str(key).endswith(f"}}{name}")), None)


def remove(element: Element) -> None:
    if (parent := element.getparent()) is not None:
        parent.remove(element)


def damaged() -> GatewayError:
    return GatewayError(Code.BAD_RESPONSE, "The document is damaged, so it cannot be read. Use another source.")


def encrypted() -> GatewayError:
    return GatewayError(Code.UNSUPPORTED_TYPE, "The document is encrypted and needs a password. Look for an open copy.")


def _check(members: list[zipfile.ZipInfo], max_bytes: int) -> None:
    if len(members) > MAX_PARTS or sum(each.file_size for each in members) > max_bytes:
        raise GatewayError(
            Code.TOO_LARGE,
            f"The document unpacks to over {max_bytes:,} bytes (fetch.maxBytes) or {MAX_PARTS:,} files. "
            "Look for a smaller one.",
        )
    if any(each.flag_bits & _ENCRYPTED_FLAG for each in members):
        raise encrypted()
    # Office allows no other compression, and zipfile does not bound the others' output.
    if any(each.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED) for each in members):
        raise damaged()

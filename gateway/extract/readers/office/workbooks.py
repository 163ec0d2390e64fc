"""The hyperlinks in a workbook's cells, which anydoc leaves out."""

from gateway.extract.readers.office.package import Package, attribute
from gateway.extract.writing import absolute, link


def list_links(package: Package, base: str) -> str:
    """A last section for the workbook's Markdown, or "" if its visible sheets have no links."""
    main = package.main_part()
    if not main.endswith(".xml"):
        return ""  # A binary workbook.
    parts = package.relations(main, "worksheet")
    sheets = [each for each in package.parse(main).iter("{*}sheet") if each.get("state", "visible") == "visible"]
    names = dict.fromkeys(parts.get(attribute(sheet, "id") or "", "") for sheet in sheets)
    targets = [target for name in names for target in package.relations(name, "hyperlink").values()]
    lines = dict.fromkeys(f"- {link('', url)}" for target in targets if (url := absolute(target, base)))
    return "\n## Links\n\n" + "\n".join(lines) if lines else ""

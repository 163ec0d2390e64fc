"""Leaves a deck with only what a slide show displays, and titles each slide with its number."""

from lxml import etree

from gateway.extract.readers.office.package import Element, Package, attribute, remove

_TITLE = """
<p:sp xmlns:p="http://schemas.openxmlformats.org/presentationml/2006/main"
      xmlns:a="http://schemas.openxmlformats.org/drawingml/2006/main">
  <p:nvSpPr><p:nvPr><p:ph type="title"/></p:nvPr></p:nvSpPr><p:txBody><a:p><a:r><a:t/></a:r></a:p></p:txBody>
</p:sp>"""


def number_visible_slides(package: Package) -> None:
    main = package.main_part()
    deck, slides = package.parse(main), package.relations(main, "slide")
    names = {name for name in slides.values() if name in package.parts}
    for number, entry in enumerate(deck.findall("{*}sldIdLst/{*}sldId"), 1):
        name = slides.get(attribute(entry, "id") or "", "")
        slide = package.parse(name) if name in names else None
        names.discard(name)  # A slide that is listed many times would multiply the work.
        if slide is None or slide.get("show") in ("0", "false"):
            remove(entry)
            continue
        for shape in slide.findall(".//{*}spTree//*"):
            if (properties := shape.find("*/{*}cNvPr")) is not None and properties.get("hidden") in ("1", "true"):
                remove(shape)
        _retitle(slide, number)
        package.save(name, slide)
    package.save(main, deck)


def _retitle(slide: Element, number: int) -> None:
    words = ""
    for shape in slide.iter("{*}sp"):
        if (role := shape.find("{*}nvSpPr/{*}nvPr/{*}ph")) is not None and role.get("type") in ("title", "ctrTitle"):
            words = "".join(piece.text or " " for piece in shape.iter("{*}t", "{*}br", "{*}p"))
            remove(shape)
            break
    title = etree.fromstring(_TITLE)
    next(title.iter("{*}t")).text = f"Slide {number}: {' '.join(words.split())}".removesuffix(": ")
    if (shapes := slide.find(".//{*}spTree")) is not None:
        shapes.insert(0, title)

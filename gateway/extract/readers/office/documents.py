"""Word's hidden text. anydoc drops tracked deletions and comments, but it would keep this."""

from gateway.extract.readers.office.package import Element, Package, attribute, remove

_LONGEST_CHAIN = 20
"""Of styles that are based on each other."""


def remove_hidden_text(package: Package) -> None:
    main = package.main_part()
    hidden = _hidden_styles(package, main)
    notes = [name for kind in ("footnotes", "endnotes") for name in package.relations(main, kind).values()]
    for name in {main, *notes} & package.parts.keys():
        root = package.parse(name)
        if hidden or root.find(".//{*}vanish") is not None:
            for run in [each for each in root.iter("{*}r") if _is_hidden(each, hidden)]:
                remove(run)
            package.save(name, root)


def _is_hidden(run: Element, hidden_styles: set[str]) -> bool:
    if (own := _vanishes(run)) is not None:
        return own
    paragraph = next(run.iterancestors("{*}p"), run)
    return not hidden_styles.isdisjoint([_value(run, "{*}rPr/{*}rStyle"), _value(paragraph, "{*}pPr/{*}pStyle")])


def _hidden_styles(package: Package, main: str) -> set[str]:
    styles = {
        attribute(style, "styleId") or "": style
        for name in package.parts.keys() & package.relations(main, "styles").values()
        for style in package.parse(name).iter("{*}style")
    }

    def is_hidden(name: str | None, depth: int) -> bool:
        if name not in styles or depth > _LONGEST_CHAIN:
            return False
        own = _vanishes(styles[name])
        return is_hidden(_value(styles[name], "{*}basedOn"), depth + 1) if own is None else own

    return {name for name in styles if is_hidden(name, 0)}


def _vanishes(element: Element) -> bool | None:
    """None if the run or style does not say."""
    switch = element.find("{*}rPr/{*}vanish")
    return None if switch is None else attribute(switch, "val") not in ("0", "false", "off")


def _value(element: Element, path: str) -> str | None:
    found = element.find(path)
    return None if found is None else attribute(found, "val")

"""Puts each tab's label at the top of its panel, so that all the panels can be read in a row."""

from collections import defaultdict

from turbohtml import Element

from gateway.extract.dom.elements import children, holding, line, parent

PANEL = "data-webward-panel"
LABEL = "data-webward-label"

_PANELS = (
    "[role=tabpanel], .tab-pane, .tab-panel, .tabs-panel, .tabpanel, .tabbed-block, .tabs__panel, .tabcontent, "
    ".tab-content, .sd-tab-content, .tabbed-content"
)
_TABS = "[role=tab], [data-toggle=tab], [data-bs-toggle=tab], .nav-tabs a, .tabbed-labels > label, .tablinks"
_POINTERS = ("aria-controls", "data-bs-target", "data-target", "href")
_LONGEST_LABEL = 100


def mark_panels(body: Element) -> list[list[Element]]:
    """The sets of panels, marked so that they stay though they are hidden."""
    candidates = [each for each in body.select("[class*=tab], [role=tabpanel]") if each.matches(_PANELS)]  # Faster so.
    wrappers = {parent(panel) for panel in candidates}  # Some of these names are also used for the set.
    sets: dict[Element | None, list[Element]] = defaultdict(list)
    for panel in candidates:
        if panel not in wrappers or panel.attr("role") == "tabpanel":
            panel.attrs[PANEL] = ""
            sets[parent(panel)].append(panel)
    return list(sets.values())


def label_panels(body: Element, sets: list[list[Element]]) -> None:
    waiting: dict[tuple[str, str], list[Element]] = defaultdict(list)  # Pages repeat ids from set to set.
    for each in reversed(body.select(_TABS) if sets else []):
        for target in {(each.attr(pointer) or "").lstrip("#") for pointer in _POINTERS}:
            waiting["id", target].append(each)
        waiting["aria-labelledby", each.attr("id") or ""].append(each)

    def tab_of(panel: Element) -> Element | None:
        found = (waiting[key, value] for key in ("id", "aria-labelledby") if (value := panel.attr(key)))
        return next((tabs.pop() for tabs in found if tabs), None)

    for panels in sets:
        named = list(map(tab_of, panels))
        for panel, tab in zip(panels, named if any(named) else _tabs_in_order(panels), strict=False):
            if tab and panel.text.strip() and 0 < len(label := line(tab)) <= _LONGEST_LABEL:
                heading = tab.select_one("h2, h3, h4, h5, h6")
                title = holding(heading.tag, label) if heading else Element("p", None, [holding("strong", label)])
                title.attrs[LABEL] = ""
                tab.clear()
                panel.insert(0, title)


def _tabs_in_order(panels: list[Element]) -> list[Element]:
    """The tabs of a row that comes just before the panels, if there are as many of the one as of the other."""
    for start in (panels[0], parent(panels[0])):
        row = next((each for each in start.previous_siblings if isinstance(each, Element)), None) if start else None
        if row and row.tag != "head" and len(panels) > 1:
            for tabs in (row.select(_TABS), row.select("button, a, label"), children(row)):
                if len(tabs) == len(panels):
                    return tabs
    return []

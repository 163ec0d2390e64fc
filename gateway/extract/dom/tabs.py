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


def label_panels(body: Element) -> None:
    candidates = [each for each in body.select("[class*=tab], [role=tabpanel]") if each.matches(_PANELS)]  # Faster so.
    if not candidates:
        return
    wrappers = {parent(panel) for panel in candidates}  # Some of these names are also used for the set.
    sets: dict[Element | None, list[Element]] = defaultdict(list)
    for panel in candidates:
        if panel not in wrappers or panel.attr("role") == "tabpanel":
            panel.attrs[PANEL] = ""
            sets[parent(panel)].append(panel)

    tabs = body.select(_TABS)
    by_target = {(tab.attr(pointer) or "").lstrip("#"): tab for tab in tabs for pointer in _POINTERS}
    by_id = {tab.attr("id") or "": tab for tab in tabs}
    by_target.pop("", None), by_id.pop("", None)
    for panels in sets.values():
        named = [
            by_target.get(each.attr("id") or "") or by_id.get(each.attr("aria-labelledby") or "") for each in panels
        ]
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
        if row and len(panels) > 1:
            for tabs in (row.select(_TABS), row.select("button, a, label"), children(row)):
                if len(tabs) == len(panels):
                    return tabs
    return []

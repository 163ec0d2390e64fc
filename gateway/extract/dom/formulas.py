"""Each formula as TeX, once. Pages carry up to three copies: the source, MathML, and glyphs or a picture."""

import re

from turbohtml import Element

from gateway.extract.dom.elements import children, holding, names, outermost

TEX = "data-webward-tex"

_FORMULAS = (
    "math, mjx-container, script[type^='math/tex'], span.math, div.math, img.math, img.latex, "
    ":is(.katex-display, .katex, .mwe-math-element, .arithmatex):not(template, script, style)"
)
_RENDERED_COPIES = ".MathJax_Preview, .MathJax_Display, span.MathJax, .MathJax_SVG, .MathJax_CHTML"
_DELIMITERS = (("\\(", "\\)", False), ("\\[", "\\]", True), ("$$", "$$", True), ("$", "$", False))
_REMARK = re.compile(r"%(?<!\\%).*\n")  # On one line, it would swallow the rest.
_SHAPES = {
    "mfrac": r"\frac{%s}{%s}",
    "msup": "{%s}^{%s}",
    "msub": "{%s}_{%s}",
    "msubsup": "{%s}_{%s}^{%s}",
    "mover": "{%s}^{%s}",
    "munder": "{%s}_{%s}",
    "munderover": "{%s}_{%s}^{%s}",
}
_SEPARATORS = {"mtable": r" \\ ", "mtr": " & ", "mfenced": ", "}
_WRAPPERS = {"msqrt": r"\sqrt{%s}", "mtable": r"\begin{matrix}%s\end{matrix}", "mfenced": "(%s)"}


def plain_formulas(body: Element) -> None:
    formulas = body.select(_FORMULAS)
    if any(formula.tag == "script" for formula in formulas):
        formulas = body.remove(_RENDERED_COPIES).select(_FORMULAS)
    for formula in outermost(formulas):
        tex, displayed = _source(formula)
        if tex := " ".join(_REMARK.sub(" ", tex).split()):
            # It stays in its element, which may be hidden or have an id.
            formula.tag = "div" if displayed else "span"
            formula.clear()
            formula.append(holding("span", f"$${tex}$$" if displayed else f"${tex}$", {TEX: ""}))


def _source(formula: Element) -> tuple[str, bool]:
    """The TeX, if there is any, and whether it stands on a line of its own."""
    if formula.tag == "script":
        return formula.text, "display" in (formula.attr("type") or "")
    formula.remove("script, style")
    if picture := formula if formula.tag == "img" else formula.select_one("div.math img:only-child"):
        return picture.attr("alt") or "", formula.tag == "div"
    if math := formula if formula.tag == "math" else formula.select_one("math"):
        annotation = math.select_one("annotation[encoding*=tex i]")
        tex = annotation.text if annotation else math.attr("alttext") or _from_mathml(math)
        return tex, math.attr("display") == "block" or "katex-display" in names(formula)
    text = formula.text.strip()
    for opener, closer, displayed in _DELIMITERS:
        if (start := text.find(opener)) in range(8) and text.endswith(closer):  # An equation's number may come first.
            return text[start + len(opener) : -len(closer)], displayed
    return "", False


def _from_mathml(element: Element) -> str:
    if element.tag.startswith("annotation") or element.tag == "mphantom":
        return ""
    parts = []
    for child in children(element):  # Not a comprehension, whose frame would double the depth of the recursion.
        parts.append(_from_mathml(child))
    if not parts:
        return rf"\text{{{element.text}}}" if element.tag == "mtext" else element.text.strip()
    if (shape := _SHAPES.get(element.tag)) and shape.count("%s") == len(parts):
        if shape.startswith("{") and len(parts[0]) == 1:
            shape = "%s" + shape.removeprefix("{%s}")
        return shape % tuple(parts)
    if element.tag == "mroot" and len(parts) == 2:
        return rf"\sqrt[{parts[1]}]{{{parts[0]}}}"
    return _WRAPPERS.get(element.tag, "%s") % _SEPARATORS.get(element.tag, " ").join(filter(None, parts))

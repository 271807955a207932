"""The manual as Markdown, which a browser renders. mandoc parses it; its own Markdown loses tables and examples."""

import re
from xml.etree import ElementTree

from tests.support.product import ROOT, run

FOLDER = ROOT / "man/markdown"
MARKS = {"code": "`", "var": "*", "i": "*", "b": "**"}
BLOCKS = {"section", "div", "p", "pre", "dl", "ul", "ol", "table", "h1", "h2"}


def escaped(text):
    return re.sub(r"([\\`*<\[\]|]|(?<!\w)_|_(?!\w))", r"\\\1", text or "")


def inline(element):
    text = "".join(element.itertext())
    page = re.fullmatch(r"(ranktop[-\w]*)\((\d)\)", text)
    if element.get("class") == "Xr" and page:
        return f"[{text}]({page[1]}.{page[2]}.md)"
    if element.tag == "code" or element.get("class") == "Pa":
        return f"`{text}`"
    mark = MARKS.get(element.tag, "")
    return mark + escaped(element.text) + "".join(inline(part) + escaped(part.tail) for part in element) + mark


def tidy(text):
    return re.sub(r"\u2018(`[^`]*`)\u2019", r"\1", " ".join(text.split())).replace("``", "")


def item(start, parts):
    return start + "\n\n".join(parts).replace("\n", "\n" + " " * len(start)).replace(" " * len(start) + "\n", "\n")


def table(element):
    rows = [[tidy(inline(cell)) for cell in row] for row in element.iter("tr")]
    if element.get("class") == "Nm":
        return "```\n" + " ".join("".join(element.itertext()).split()) + "\n```"
    heading = rows.pop(0) if rows[0][0].startswith("**") else [""] * len(rows[0])
    return "\n".join(f"| {' | '.join(row)} |" for row in (heading, ["---"] * len(heading), *rows))


def block(element):
    if element.tag in ("h1", "h2"):
        return ["#" * (int(element.tag[1]) + 1) + " " + tidy(escaped("".join(element.itertext())))]
    if element.tag == "pre":
        return ["```\n" + "".join(element.itertext()).strip("\n") + "\n```"]
    if element.tag == "table":
        return [table(element)]
    if element.tag in ("ul", "ol"):
        return [item("- " if element.tag == "ul" else "1. ", blocks(part)) for part in element]
    if element.tag == "dl":
        terms = [tidy(inline(term)) for term in element[::2]]
        return [
            item("- ", [(term if "`" in term or "*" in term else f"**{term}**") + f": {first}".rstrip(), *rest])
            for term, (first, *rest) in zip(terms, (blocks(text) or [""] for text in element[1::2]), strict=True)
        ]
    return blocks(element)


def blocks(element):
    """Text between blocks makes paragraphs of its own."""
    parts, text = [], escaped(element.text)
    for child in element:
        if child.tag in BLOCKS:
            parts += [tidy(text), *block(child)]
            text = ""
        else:
            text += inline(child)
        text += escaped(child.tail)
    return [part for part in [*parts, tidy(text)] if part]


def markdown_of(page):
    fragment = run(["mandoc", "-Thtml", "-Ofragment", page], check=True).stdout
    body = ElementTree.fromstring(f"<body>{fragment}</body>").find("div")
    title = f"<!-- make manual writes this from {page.name}. -->\n# {page.stem}({page.suffix[1:]})"
    return "\n\n".join([title, *blocks(body)[1:]]) + "\n"


def copies():
    return {FOLDER / f"{page.name}.md": markdown_of(page) for page in sorted(ROOT.glob("man/*.[1-9]"))}

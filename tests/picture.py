"""Draws the README's picture: the demo's real screen in tmux, as SVG."""

import html
import itertools
import re
import sys

from tests.support.product import RANKTOP, Test
from tests.support.terminal import Terminal

COLUMNS, ROWS, WIDTH, HEIGHT = 104, 28, 8, 16
INK, PAPER = "#dcdcdc", "#101216"
SHADES = {"░": 0.25, "▒": 0.5, "▓": 0.75, "█": 1}
BARS = "▁▂▃▄▅▆▇"


def restyle(style, codes):
    while codes:
        code = codes.pop(0)
        if code == 38:
            style["ink"] = "#{1:02x}{2:02x}{3:02x}".format(*(codes.pop(0) for _ in range(4)))
        elif code == 0:
            style.update(ink=INK, bold=False, reverse=False)
        elif code == 39:
            style["ink"] = INK
        elif code in (1, 7):
            style["bold" if code == 1 else "reverse"] = True


def cells_of(line, style):
    for codes, character in re.findall(r"\x1b\[([\d;]*)m|(.)", line):
        if character:
            yield character, (style["ink"], style["bold"], style["reverse"])
        else:
            restyle(style, [int(code or 0) for code in codes.split(";")])


def shapes_of(text, x, y, ink, bold, reverse):
    def box(height, more=""):
        size = f'width="{WIDTH * len(text)}" height="{height}"'
        return f'<rect x="{x}" y="{y + HEIGHT - height}" {size} fill="{ink}"{more}/>'

    if text[0] in SHADES:
        yield box(HEIGHT, f' opacity="{SHADES[text[0]]}"')
    elif text[0] in BARS:
        yield box(2 * BARS.index(text[0]) + 2)
    else:
        if reverse:
            yield box(HEIGHT)
        weight = ' font-weight="bold"' * bold
        for word in re.finditer(r"\S+", text):
            place = f'x="{x + WIDTH * word.start()}" y="{y + 12}" textLength="{WIDTH * len(word[0])}"'
            yield f'<text {place} fill="{PAPER if reverse else ink}"{weight}>{html.escape(word[0])}</text>'


def svg_of(screen):
    style, shapes = {"ink": INK, "bold": False, "reverse": False}, []
    for row, line in enumerate(screen.splitlines()):
        column = 0
        for (_, look), run in itertools.groupby(
            cells_of(line, style), lambda cell: (cell[0] in "░▒▓█" + BARS and cell[0], cell[1])
        ):
            text = "".join(character for character, _ in run)
            shapes += shapes_of(text, column * WIDTH, row * HEIGHT, *look)
            column += len(text)
    size = f'width="{COLUMNS * WIDTH}" height="{ROWS * HEIGHT}"'
    start = f'<svg xmlns="http://www.w3.org/2000/svg" {size} font-family="monospace" font-size="13">'
    return "\n".join([start, f'<rect {size} fill="{PAPER}"/>', *shapes, "</svg>\n"])


def main(path):
    place = Test()
    place.setUp()
    try:
        command = ["env", "TERM=tmux-256color", "COLORTERM=truecolor", RANKTOP, "demo", "--ranks=16", "--slow-rank=5"]
        terminal = Terminal(
            place, ["unshare", "-Uru", "sh", "-c", 'hostname node1; exec "$@"', "-", *command], COLUMNS, ROWS
        )
        terminal.shows(r"(?s)[▁-█]{14}.*COMP-SLOW")
        with open(path, "w") as picture:
            picture.write(svg_of(terminal.do("capture-pane", "-peN")))
    finally:
        place.doCleanups()


main(sys.argv[1])

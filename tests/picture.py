"""Draws the README's picture: the real screen on the tutorial's job, in tmux, as SVG."""

import html
import itertools
import re
import sys

from tests.support.product import RANKTOP, Test
from tests.support.terminal import Terminal
from tests.tutorial import Cluster

COLUMNS, ROWS, WIDTH, HEIGHT = 124, 36, 8, 16
DARK, LIGHT = ("#dcdcdc", "#101216"), ("#1c1c1c", "#ffffff")
SHADES = {"░": 0.25, "▒": 0.5, "▓": 0.75, "█": 1}
BARS = "▁▂▃▄▅▆▇"
LINES = {"─": "m0 8h{}", "━": "m0 8h{}", "│": "m4 0v16"}
CORNERS = {"╭": "m8 8q-4 0-4 4v4", "╮": "m0 8q4 0 4 4v4", "╰": "m4 0v4q0 4 4 4", "╯": "m4 0v4q0 4-4 4"}
DOTS = [(0, 0), (0, 1), (0, 2), (1, 0), (1, 1), (1, 2), (0, 3), (1, 3)]  # in the order of Braille's bits
PLAIN = {"ink": None, "paper": None, "bold": False, "reverse": False}


def restyle(style, codes):
    while codes:
        code = codes.pop(0)
        side = "ink" if code < 40 else "paper"
        if code in (38, 48):
            style[side] = "#{1:02x}{2:02x}{3:02x}".format(*(codes.pop(0) for _ in range(4)))
        elif code == 0:
            style.update(PLAIN)
        elif code in (39, 49):
            style[side] = None
        elif code in (1, 7):
            style["bold" if code == 1 else "reverse"] = True


def cells_of(line, style, colours):
    for codes, character in re.findall(r"\x1b\[([\d;]*)m|(.)", line):
        if character:
            pair = style["ink"] or colours[0], style["paper"] or colours[1]
            yield character, (*(reversed(pair) if style["reverse"] else pair), style["bold"])
        else:
            restyle(style, [int(code or 0) for code in codes.split(";")])


def shape_of(character):
    """Neighbours of one shape are drawn together. Blocks, lines and dots are drawn without a font."""
    if "⠀" <= character <= "⣿":
        return "dots"
    return character if character in (*SHADES, *BARS, *LINES, *CORNERS, "▀") else "text"


def box(text, x, y, height, fill, more=""):
    return f'<rect x="{x}" y="{y}" width="{WIDTH * len(text)}" height="{height}" fill="{fill}"{more}/>'


def shapes_of(text, x, y, ink, bold):
    shape = shape_of(text[0])
    if shape in SHADES:
        yield box(text, x, y, HEIGHT, ink, f' opacity="{SHADES[shape]}"' * (shape != "█"))
    elif shape in BARS or shape == "▀":
        height = 2 * BARS.index(shape) + 2 if shape in BARS else HEIGHT // 2
        yield box(text, x, y + (HEIGHT - height) * (shape in BARS), height, ink)
    elif shape in LINES or shape in CORNERS:
        starts = [x] if shape in "─━" else range(x, x + WIDTH * len(text), WIDTH)
        path = "".join(f"M{start} {y}" + (LINES | CORNERS)[shape].format(WIDTH * len(text)) for start in starts)
        yield f'<path d="{path}" fill="none" stroke="{ink}" stroke-width="{3 if shape == "━" else 1}"/>'
    elif shape == "dots":
        path = "".join(
            f"M{x + WIDTH * i + 4 * right + 1} {y + 4 * down + 2}h2.5"
            for i, character in enumerate(text)
            for bit, (right, down) in enumerate(DOTS)
            if ord(character) >> bit & 1
        )
        yield f'<path d="{path}" stroke="{ink}" stroke-width="2.5"/>'
    else:
        weight = ' font-weight="bold"' * bold
        for word in re.finditer(r"\S+", text):
            place = f'x="{x + WIDTH * word.start()}" y="{y + 12}" textLength="{WIDTH * len(word[0])}"'
            yield f'<text {place} fill="{ink}"{weight}>{html.escape(word[0])}</text>'


def svg_of(screen, columns, colours=DARK):
    """Takes what tmux captures of a terminal with true colour."""
    style, shapes, lines = dict(PLAIN), [], screen.splitlines()
    for row, line in enumerate(lines):
        x = 0
        for (_, (ink, paper, bold)), run in itertools.groupby(
            cells_of(line, style, colours), lambda cell: (shape_of(cell[0]), cell[1])
        ):
            text = "".join(character for character, _ in run)
            shapes += [box(text, x, row * HEIGHT, HEIGHT, paper)] * (paper != colours[1])
            shapes += shapes_of(text, x, row * HEIGHT, ink, bold)
            x += WIDTH * len(text)
    size = f'width="{columns * WIDTH}" height="{len(lines) * HEIGHT}"'
    start = f'<svg xmlns="http://www.w3.org/2000/svg" {size} font-family="monospace" font-size="13">'
    return "\n".join([start, f'<rect {size} fill="{colours[1]}"/>', *shapes, "</svg>\n"])


def main(path):
    place = Test()
    place.setUp()
    try:
        cluster = Cluster(place, ranks_per_host=4)
        command = [*cluster.prefix, "TERM=tmux-256color", "COLORTERM=truecolor", RANKTOP, "node[1-2]"]
        terminal = Terminal(place, command, COLUMNS, ROWS)
        terminal.shows(r"-[3-9]\d s", timeout=120)
        (place.folder / "slow").touch()
        terminal.shows(r"(?s)step time.*-[6-9]\d s.*SLOW .*each step.*decode_images", timeout=120)
        with open(path, "w") as picture:
            picture.write(svg_of(terminal.do("capture-pane", "-peN"), COLUMNS))
    finally:
        place.doCleanups()


if __name__ == "__main__":
    main(sys.argv[1])

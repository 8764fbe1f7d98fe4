"""A panel of bars for each measure, as SVG."""

COLUMNS, WIDTH, BAR, LABEL, LONGEST = 3, 310, 22, 72, 150


def draw(panels):
    """`panels` maps a title to its bars, each a (name, value, caption). The first bar is ours."""
    height = BAR * (2 + max(map(len, panels.values())))
    parts = []
    for at, (title, bars) in enumerate(panels.items()):
        x, y = 16 + at % COLUMNS * WIDTH, 28 + at // COLUMNS * height
        parts.append(f'<text x="{x}" y="{y}" font-weight="600">{title}</text>')
        for row, (name, value, caption) in enumerate(bars, 1):
            length, line = max(1, LONGEST * value / max(bar[1] for bar in bars)), y + row * BAR
            colour = "#d9432f" if row == 1 else "#b4b8bf"
            parts += [
                f'<text x="{x}" y="{line}">{name}</text>',
                f'<rect x="{x + LABEL}" y="{line - 12}" width="{length:.0f}" height="15" fill="{colour}"/>',
                f'<text x="{x + LABEL + length + 6:.0f}" y="{line}">{caption}</text>',
            ]
    size = f'width="{COLUMNS * WIDTH + 16}" height="{-(-len(panels) // COLUMNS) * height + 8}"'
    head = f'<svg xmlns="http://www.w3.org/2000/svg" {size} font-family="sans-serif" font-size="13" fill="#222">'
    return "\n".join([head, f'<rect {size} fill="#fff"/>', *parts, "</svg>\n"])

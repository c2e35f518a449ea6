"""The shell of a self-contained HTML page, and the escaping that keeps users' text as text."""

import html
from collections.abc import Iterable

_STYLE = """
body { font: 15px/1.5 system-ui, sans-serif; color: #1c2430; background: #fff;
       max-width: 1500px; margin: 0 auto; padding: 1.5rem; overflow-wrap: break-word; }
h1 { margin-bottom: .3rem; }
h2 { margin-top: 2.5rem; padding-bottom: .2rem; border-bottom: 2px solid #d9dee6; }
h3 { margin: 1.6rem 0 .4rem; }
p { max-width: 60rem; }
nav a { margin-right: 1rem; white-space: nowrap; color: #0b5fa5; }
.scroll { overflow-x: auto; }
table { border-collapse: collapse; font-size: 13px; font-variant-numeric: tabular-nums; }
th, td { padding: .2rem .45rem; text-align: left; border-top: 1px solid #e6e9ef; }
th { border-top: 0; border-bottom: 1px solid #1c2430; }
.label { white-space: pre; }
.number { text-align: right; }
.number span { white-space: nowrap; }
.quoted td { color: #5d6878; font-style: italic; border-top: 0; }
.note, figcaption { color: #5d6878; font-size: 13px; max-width: 60rem; }
.warning { background: #fff3e0; border-left: 4px solid #d55e00; padding: .6rem .9rem; }
figure { margin: 1.2rem 0; }
img { max-width: 100%; height: auto; }
summary { cursor: pointer; color: #0b5fa5; margin: .5rem 0; }
pre { overflow-x: auto; font-size: 12px; background: #f5f6f8; padding: .6rem; }
"""
# The browser itself then refuses any script, and any request to the network.
_POLICY = "default-src 'none'; img-src data:; style-src 'unsafe-inline'"


def escape(text: object) -> str:
    """Turn any text into markup that shows it, in an element or in a quoted attribute."""
    return html.escape(str(text))


def element(tag: str, markup: str, css_class: str = "") -> str:
    """Wrap `markup`, which must be escaped already, in a tag."""
    attribute = f' class="{css_class}"' if css_class else ""
    return f"<{tag}{attribute}>{markup}</{tag}>"


def paragraph(text: str, css_class: str = "") -> str:
    """A paragraph of plain text. The classes `note` and `warning` have a style."""
    return element("p", escape(text), css_class)


def folded(summary: str, markup: str) -> str:
    """Markup that is hidden until its plain-text `summary` is clicked."""
    return element("details", element("summary", escape(summary)) + markup)


def page(title: str, opening: str, sections: Iterable[tuple[str, str]]) -> str:
    """A whole page: the `opening` markup, links to the sections, and each (heading, markup)."""
    links, body = [], []
    for number, (heading, markup) in enumerate(sections):
        links.append(f'<a href="#part-{number}">{escape(heading)}</a>')
        body.append(f'<h2 id="part-{number}">{escape(heading)}</h2>\n{markup}')
    lines = [
        '<!doctype html>\n<html lang="en"><head><meta charset="utf-8">',
        '<meta name="viewport" content="width=device-width, initial-scale=1">',
        f'<meta http-equiv="Content-Security-Policy" content="{_POLICY}">',
        f"<title>{escape(title)}</title><style>{_STYLE}</style></head><body>",
        element("h1", escape(title)),
        opening,
        element("nav", " ".join(links)),
        *body,
        "</body></html>\n",
    ]
    return "\n".join(lines)

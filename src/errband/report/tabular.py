"""A table of text, and the same table as plain text, Markdown, LaTeX and HTML."""

import re
import textwrap
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from errband.report.page import element, escape

_LATEX = {
    **{character: f"\\{character}" for character in "&%$#_{}"},
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "[": "{[}",  # after the \\ that ends a row, these two would be read as its arguments
    "*": "{*}",
    "±": r"$\pm$",
    "→": r"$\to$",
}


@dataclass(frozen=True)
class Row:
    """`quoted` marks figures that others published, which are set apart from ours."""

    cells: tuple[str, ...]
    quoted: bool = False


@dataclass(frozen=True)
class Tabular:
    """The first `labels` columns name a row, and the others hold figures."""

    title: str
    header: tuple[str, ...]
    rows: tuple[Row, ...]
    note: str = ""
    labels: int = 1

    def as_text(self, width: int) -> str:
        """Aligned columns, continued in further blocks where they would exceed `width`."""
        lines = [[_one_line(c) for c in cells] for cells in (self.header, *self._cells())]
        sizes = [max(len(line[i]) for line in lines) for i in range(len(self.header))]
        names = list(range(self.labels))
        blocks = [names[:]]
        for column in range(self.labels, len(sizes)):
            if blocks[-1] != names and sum(sizes[i] + 2 for i in (*blocks[-1], column)) > width + 2:
                blocks.append(names[:])
            blocks[-1].append(column)

        def pad(line: list[str], i: int) -> str:
            return line[i].ljust(sizes[i]) if i < self.labels else line[i].rjust(sizes[i])

        parts = [
            "\n".join("  ".join(pad(line, i) for i in block).rstrip() for line in lines)
            for block in blocks
        ]
        heading = f"{self.title}\n{'-' * len(self.title)}\n"
        note = textwrap.fill(_one_line(self.note), min(width, 100), break_on_hyphens=False)
        return heading + "\n\n".join(filter(None, [*parts, note])) + "\n"

    def as_markdown(self) -> str:
        """A pipe table under a third-level heading."""

        def line(cells: Iterable[str], mark: str = "") -> str:
            texts = (_markdown(cell.strip()) for cell in cells)
            return f"| {' | '.join(text and mark + text + mark for text in texts)} |"

        rule = "|" + "---|" * self.labels + "--:|" * (len(self.header) - self.labels)
        body = [line(row.cells, "*" * row.quoted) for row in self.rows]
        table = "\n".join([line(self.header), rule, *body])
        return "\n\n".join(filter(None, [f"### {self.title}", table, _markdown(self.note)])) + "\n"

    def as_latex(self) -> str:
        """A `table` environment, which needs the packages booktabs and graphicx."""

        def line(cells: Iterable[str], command: str = "") -> str:
            texts = (_latex(cell.strip()) for cell in cells)
            return " & ".join(f"{command}{{{t}}}" if command and t else t for t in texts) + r" \\"

        columns = "l" * self.labels + "r" * (len(self.header) - self.labels)
        lines = [
            r"\begin{table}[p]\centering",
            rf"\caption{{{_latex(f'{self.title}. {self.note}'.strip())}}}",
            r"\resizebox*{!}{\ifdim\totalheight>.8\textheight.8\textheight\else\totalheight\fi}{%",
            r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%",
            rf"\begin{{tabular}}{{{columns}}}\toprule",
            line(self.header) + r"\midrule",
            *(line(row.cells, r"\textit" * row.quoted) for row in self.rows),
            r"\bottomrule\end{tabular}}}\end{table}",
        ]
        return "\n".join(lines) + "\n"

    def as_html(self) -> str:
        """A heading, the table in a box that scrolls sideways, and the note."""

        def line(tag: str, cells: Sequence[str], kind: str = "") -> str:
            texts = [element(tag, escape(cell), "label") for cell in cells[: self.labels]]
            texts += [element(tag, _unbroken(cell), "number") for cell in cells[self.labels :]]
            return element("tr", "".join(texts), kind)

        body = "\n".join(line("td", row.cells, "quoted" * row.quoted) for row in self.rows)
        table = element("thead", line("th", self.header)) + element("tbody", body)
        return (
            element("h3", escape(self.title))
            + element("div", element("table", table), "scroll")
            + (element("p", escape(self.note), "note") if self.note else "")
        )

    def _cells(self) -> list[tuple[str, ...]]:
        return [row.cells for row in self.rows]


def _unbroken(cell: str) -> str:
    """Markup that a narrow window can wrap only before the count in brackets."""
    return " ".join(element("span", escape(part)) for part in re.split(r" (?=\()", cell))


def _one_line(text: str) -> str:
    return re.sub(r"[\x00-\x1f\x7f-\x9f]", " ", text)


def _markdown(text: str) -> str:
    marked = re.sub(r"([\\`*_|\[\]$~])", r"\\\1", _one_line(text))
    return re.sub(r"&(?=[#\w])", "&amp;", marked).replace("<", "&lt;")


def _latex(text: str) -> str:
    escaped = "".join(_LATEX.get(character, character) for character in _one_line(text))
    return re.sub(r"(?<![^\s(])-(?=\d)", "$-$", escaped)

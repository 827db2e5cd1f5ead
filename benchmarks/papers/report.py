"""Markdown tables, and their places in the docs page."""

from dataclasses import dataclass, field


@dataclass
class Report:
    header: tuple[str, ...]
    rows: list[tuple] = field(default_factory=list)
    failures: list[str] = field(default_factory=list)

    def add(self, *cells):
        self.rows.append(cells)

    def require(self, holds, failure):
        if not holds:
            self.failures.append(failure)

    def __str__(self):
        lines = [self.header, ["---"] * len(self.header), *self.rows]
        return "\n".join(f"| {' | '.join(map(str, line))} |" for line in lines)


def milliseconds(seconds):
    return f"{float(f'{seconds * 1e3:.3g}'):g}"


def with_sections(page, sections):
    """The page, with each text between its `<!-- begin NAME -->` and `<!-- end NAME -->`."""
    for name, text in sections.items():
        begin, end = f"<!-- begin {name} -->", f"<!-- end {name} -->"
        before, _, rest = page.partition(begin)
        _, found, after = rest.partition(end)
        if not found:
            raise ValueError(f"The page has no {begin} followed by {end}.")
        page = f"{before}{begin}\n\n{text}\n\n{end}{after}"
    return page

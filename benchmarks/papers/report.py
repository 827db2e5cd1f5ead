"""A table of results, with the checks that it failed."""

from dataclasses import dataclass, field

from benchmarks.pages import markdown_table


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
        return markdown_table(self.header, self.rows)


def milliseconds(seconds):
    return f"{float(f'{seconds * 1e3:.3g}'):g}"

"""MkDocs hooks. The pages link to files outside docs/, as a git host needs; the site holds them."""

import re
from pathlib import Path

import griffe
from mkdocs.structure.files import File

ROOT = Path(__file__).parents[1]
LINK_TO_AN_EXAMPLE = re.compile(r"^\[\S+\]\(\.\./(examples/\S+\.py)\)$", re.MULTILINE)


class EstimatorsAreDataclasses(griffe.Extension):
    """Griffe does not follow `dataclass_transform`, and would find no constructor in them."""

    def on_class_instance(self, *, cls, **_):
        for decorator in cls.decorators:
            if decorator.callable_path.endswith(".with_parameters"):
                decorator.value = griffe.ExprName("dataclass", griffe.ExprName("dataclasses"))


def on_files(files, config):
    changelog = (ROOT / "CHANGELOG.md").read_text("utf-8")
    files.append(File.generated(config, "changelog.md", content=changelog))
    return files


def on_page_markdown(markdown, **_):
    markdown = markdown.replace("](../CHANGELOG.md)", "](changelog.md)")
    return LINK_TO_AN_EXAMPLE.sub(_source, markdown)


def _source(link):
    return f'```python title="{link[1]}"\n{(ROOT / link[1]).read_text("utf-8")}```'

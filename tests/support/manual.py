"""The examples and links of README.md and docs/."""

import functools
import re

import yaml
from markdown_it import MarkdownIt

from tests.support.running import CHECKOUT

PAGES = ["README.md", *sorted(f"docs/{path.name}" for path in CHECKOUT.glob("docs/*.md"))]
# An indented block that starts otherwise is output or a drawing.
_PROGRAM = re.compile(r"(ansible\S*|aws|curl|echo|export|git|kubectl|make|openstack|pip|podman|python3?|\S+/\S+) ")


@functools.cache
def tokens(page):
    return MarkdownIt().enable("table").parse((CHECKOUT / page).read_text())


def yaml_examples(page):
    return [token.content for token in tokens(page) if token.type == "fence" and token.info in ("yaml", "yml")]


def commands(page):
    """Each shell command on one line. A block with a here-document counts as one."""
    for token in tokens(page):
        if token.info in ("sh", "bash", "shell") or (token.type == "code_block" and _PROGRAM.match(token.content)):
            text = re.sub(r" *\\\n *", " ", token.content)
            yield from [text] if "<<" in text else filter(None, text.splitlines())


def accounted():
    """The entries of examples.yml, by the test that runs them or the reason why none does."""
    return yaml.safe_load((CHECKOUT / "tests/unit/interface/examples.yml").read_text())


def covers(entry, page, example):
    """An entry is a page and a text that its example has, or else a pattern for the start of a command."""
    if isinstance(entry, dict):
        return page in entry and entry[page] in example
    return bool(re.match(entry, example))

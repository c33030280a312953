"""The examples and links of README.md and docs/."""

import functools
import re

import yaml
from markdown_it import MarkdownIt

from tests.support.running import CHECKOUT

PAGES = ["README.md", *sorted(str(path.relative_to(CHECKOUT)) for path in CHECKOUT.glob("docs/**/*.md"))]
# An indented block that starts otherwise is output or a drawing.
_PROGRAM = re.compile(
    r"(ansible\S*|aws|c[dp]|curl|echo|export|git|kubectl|make|openstack|pip|podman|python3?|\S+/\S+) "
)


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


@functools.cache
def all_examples():
    return [(page, example) for page in PAGES for example in (*commands(page), *yaml_examples(page))]


@functools.cache
def accounted():
    """The entries of examples.yml, by the test that runs them."""
    return yaml.safe_load((CHECKOUT / "tests/unit/interface/examples.yml").read_text())


def find(entry):
    """The examples of an entry, which has one of the forms that examples.yml describes."""
    if isinstance(entry, dict):
        found = (example for page, example in all_examples() if page in entry and entry[page] in example)
    elif entry.endswith(".md"):
        found = (example for page, example in all_examples() if page == entry)
    else:
        found = (example for _, example in all_examples() if re.match(entry, example))
    return list(dict.fromkeys(found))

import re

from tools import findings_page


def test_the_page_is_current():
    assert findings_page.PAGE.read_text() == findings_page.page(), "Run: python tools/findings_page.py"


def test_each_declared_code_is_on_the_page_once():
    sources = (findings_page.CHECKOUT / "plugins/module_utils/_doctor").rglob("*.py")
    declared = [code for file in sources for code in re.findall(r'FindingKind\(\s*"(\w+)"', file.read_text())]
    assert sorted(re.findall(r"^\| `(\w+)` \|", findings_page.page(), re.MULTILINE)) == sorted(set(declared))
    assert len(declared) == len(set(declared))

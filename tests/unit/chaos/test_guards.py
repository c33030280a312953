"""The list of guards keeps up with the source, so that `python -m tests.chaos.guards` still takes each one out."""

import pytest

from tests.chaos.guards import REMOVALS, ROOT


@pytest.mark.parametrize("removal", REMOVALS, ids=lambda removal: removal.guard)
def test_the_removal_fits_the_source(removal):
    source = (ROOT / "plugins/module_utils" / removal.file).read_text()
    compile(removal.applied_to(source), removal.file, "exec")

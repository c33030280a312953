"""What a doctor returns."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

Severity = Literal["error", "warning", "info"]
_WORST_FIRST = ("error", "warning", "info")


@dataclass(frozen=True)
class Finding:
    code: str
    severity: Severity
    subject: str
    cause: str
    fix: str


@dataclass(frozen=True)
class FindingKind:
    """A stable code, declared once. `meaning` is its line in the page of finding codes."""

    code: str
    severity: Severity
    meaning: str

    def about(self, subject: str, cause: str, fix: str) -> Finding:
        return Finding(self.code, self.severity, subject, cause, fix)


def worst_first(findings: Iterable[Finding]) -> list[dict[str, str]]:
    ordered = sorted(findings, key=lambda finding: (_WORST_FIRST.index(finding.severity), finding.code))
    return [dict(vars(finding)) for finding in ordered]

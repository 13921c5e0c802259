"""An audit or a study in a few lines, as a terminal and a notebook show it."""

from unleak.reporting.pages.findings import Answer, answers_in
from unleak.reporting.pages.rendering import render
from unleak.reporting.pages.statement import Statement
from unleak.store.audit_records import Audit
from unleak.store.paths import StudyPaths
from unleak.store.study_records import Origin


def _of_audit(audit: Audit) -> Statement:
    return Statement(audit.by_attribute, Origin(), title="These embeddings")


def audit_text(audit: Audit) -> str:
    return _of_audit(audit).as_text(briefly=True)


def audit_html(audit: Audit) -> str:
    return render("brief", answers=[Answer("", "", _of_audit(audit))], report=None)


def study_text(paths: StudyPaths) -> str:
    texts = [answer.as_text(briefly=True) for answer in answers_in(paths)]
    return "\n\n".join([*texts, f"Report: {paths.report}"])


def study_html(paths: StudyPaths) -> str:
    return render("brief", answers=answers_in(paths), report=paths.report)

"""The audit's sheets, in the order in which they are read."""

from engine.audit.audit import Audit
from engine.audit.scoring.scores import score
from engine.core.errors import InputError
from engine.reports.audit.calculation import add_calculation
from engine.reports.audit.evaluator import add_evaluator
from engine.reports.audit.prospects import add_firmness, add_improvement
from engine.reports.audit.ranking import add_charts, add_ranking
from engine.reports.audit.summary import add_record, add_summary, add_unscored_summary
from engine.reports.book import Book
from engine.reports.judgments import add_judgments


def add_audit(book: Book, audit: Audit) -> None:
    """Add what the audit holds. One that cannot be scored yet says why, and still shows its judgments."""
    try:
        scores = score(audit)
    except InputError as reason:
        add_unscored_summary(book, audit, str(reason))
        add_judgments(book, audit.index, audit.panel)
        return
    add_summary(book, scores)
    add_ranking(book, scores)
    add_charts(book, scores)
    add_improvement(book, scores)
    add_firmness(book, scores)
    add_calculation(book, scores)
    add_judgments(book, audit.index, audit.panel)
    add_evaluator(book, scores)
    add_record(book, scores)

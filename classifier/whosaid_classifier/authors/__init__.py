"""Guess who wrote a message."""

from whosaid_classifier.authors.evaluation import evaluate, train
from whosaid_classifier.authors.held_out import held_out_count
from whosaid_classifier.authors.model import MAX_POOLED_TEXTS, AuthorModel
from whosaid_classifier.authors.ngrams import VERSION
from whosaid_classifier.authors.records import Candidate, Clue, ClueKind, Guess, Post, Report, Totals, Verdict
from whosaid_classifier.authors.trace_format import traces

__all__ = [
    "MAX_POOLED_TEXTS",
    "VERSION",
    "AuthorModel",
    "Candidate",
    "Clue",
    "ClueKind",
    "Guess",
    "Post",
    "Report",
    "Totals",
    "Verdict",
    "evaluate",
    "held_out_count",
    "traces",
    "train",
]

"""Spam detection by independent detectors: a text perceptron, flagged copies and links."""

from whosaid_classifier.spam.fingerprints import Fingerprint, fingerprint, fingerprint_message
from whosaid_classifier.spam.folding import fold
from whosaid_classifier.spam.keywords import find_keyword_groups
from whosaid_classifier.spam.link_lists import LinkEntry, LinkLists, parse_link_entry
from whosaid_classifier.spam.links import Link
from whosaid_classifier.spam.model import MAX_PRESUMED_LENGTH, SpamModel
from whosaid_classifier.spam.parser import ParsedMessage, parse_message
from whosaid_classifier.spam.quotations import is_quote_or_warning, remove_quotations
from whosaid_classifier.spam.records import Check, Detector, Evidence, Example, Grounds, Reason, Strength
from whosaid_classifier.spam.small_talk import is_greeting, is_short_phrase, is_small_talk, remove_greetings
from whosaid_classifier.spam.text_score import SPAM_THRESHOLD

__all__ = [
    "MAX_PRESUMED_LENGTH",
    "SPAM_THRESHOLD",
    "Check",
    "Detector",
    "Evidence",
    "Example",
    "Fingerprint",
    "Grounds",
    "Link",
    "LinkEntry",
    "LinkLists",
    "ParsedMessage",
    "Reason",
    "SpamModel",
    "Strength",
    "find_keyword_groups",
    "fingerprint",
    "fingerprint_message",
    "fold",
    "is_greeting",
    "is_quote_or_warning",
    "is_short_phrase",
    "is_small_talk",
    "parse_link_entry",
    "parse_message",
    "remove_greetings",
    "remove_quotations",
]

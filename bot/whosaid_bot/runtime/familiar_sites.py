"""Finds the sites that a guild's regulars link to. It reads the messages each time, so erasure has nothing to undo."""

from collections import defaultdict
from collections.abc import Collection, Iterable

from whosaid_bot.clock import DAY
from whosaid_bot.runtime.ham_sampling import MIN_MESSAGE_AGE, is_opted_in
from whosaid_bot.storage import config, ham_sample
from whosaid_bot.storage.database import Transaction
from whosaid_bot.storage.ham_sample import LinkMessage
from whosaid_classifier.spam import is_quote_or_warning, parse_message

_SEARCHED_MESSAGE_COUNT = 30_000
_MAX_RESULT_COUNT = 500
_MIN_AUTHOR_MESSAGE_COUNT = 10
# One stolen account must not be able to vouch for a site quickly.
_MIN_AUTHOR_COUNT = 2
_MIN_AGE_FOR_ONE_AUTHOR = DAY


async def fetch_link_messages(tx: Transaction, domains: Collection[str], now: int) -> list[LinkMessage]:
    """Return recent unflagged messages by regulars that may link to one of `domains`."""
    if not domains:
        return []
    messages = await ham_sample.list_link_messages(
        tx,
        domains,
        sent_before=now - MIN_MESSAGE_AGE,
        searched_count=_SEARCHED_MESSAGE_COUNT,
        min_author_message_count=_MIN_AUTHOR_MESSAGE_COUNT,
        limit=_MAX_RESULT_COUNT,
    )
    guild_config = await config.load_config(tx)
    return [message for message in messages if is_opted_in(guild_config, message.channel)]


def select_familiar_domains(messages: Iterable[LinkMessage], now: int) -> frozenset[str]:
    """Return the domains that several authors of `messages` link to, or that one has linked to for a day."""
    authors_by_domain: defaultdict[str, set[str]] = defaultdict(set)
    established_domains = set()
    for message in messages:
        links = parse_message(message.text).links
        if any(link.domain == message.domain for link in links) and not is_quote_or_warning(message.text):
            authors_by_domain[message.domain].add(message.author)
            if message.sent_at <= now - _MIN_AGE_FOR_ONE_AUTHOR:
                established_domains.add(message.domain)
    shared_domains = {domain for domain, authors in authors_by_domain.items() if len(authors) >= _MIN_AUTHOR_COUNT}
    return frozenset(established_domains | shared_domains)

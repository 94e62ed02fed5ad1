"""Runs a spam model with what only the database knows: link lists, regulars' sites and text-less corrections."""

from collections.abc import Callable, Sequence

from whosaid_bot.clock import Clock
from whosaid_bot.runtime import familiar_sites
from whosaid_bot.runtime.executors import Executors
from whosaid_bot.storage import cleared_texts, link_lists
from whosaid_bot.storage.database import Database
from whosaid_classifier.spam import Check, LinkLists, SpamModel


class SpamChecker:
    """The one path from text to `Check`, so that alerts, /spamcheck and the CLI agree."""

    def __init__(self, database: Database, executors: Executors, clock: Clock) -> None:
        self._database = database
        self._executors = executors
        self._clock = clock

    async def check_texts(
        self, model: SpamModel, texts: Sequence[str], can_read: Callable[[str], bool] = lambda channel: True
    ) -> list[Check]:
        """Return a `Check` for each text, ignoring stored data from channels that fail `can_read`."""
        checks = await self._executors.run_foreground(model.predict_many, texts)
        check_by_text = {
            text: check for text, check in zip(texts, checks, strict=True) if check.links or check.verdict != "ham"
        }
        if not check_by_text:
            return checks
        now = self._clock()
        suspected_domains = {
            link.domain
            for check in check_by_text.values()
            for link in check.links
            if check.verdict == "spam" and link.site_type == "unknown" and not link.is_deceptive
        }
        async with self._database.begin_read(urgent=True) as tx:
            blocked_keys, allowed_keys = await link_lists.load_link_keys(tx)
            link_messages = await familiar_sites.fetch_link_messages(tx, suspected_domains, now)
            channel_by_cleared_text = await cleared_texts.find_channels(tx, check_by_text)
        link_messages = [message for message in link_messages if can_read(message.channel)]

        def check_links_again() -> None:
            lists = LinkLists(blocked_keys, allowed_keys, familiar_sites.select_familiar_domains(link_messages, now))
            link_texts = [text for text, check in check_by_text.items() if check.links]
            check_by_text.update(zip(link_texts, model.predict_many(link_texts, lists), strict=True))

        if blocked_keys or allowed_keys or link_messages:
            await self._executors.run_foreground(check_links_again)
        for text, channel in channel_by_cleared_text.items():
            if can_read(channel):
                check_by_text[text] = check_by_text[text].clear()
        return [check_by_text.get(text, check) for text, check in zip(texts, checks, strict=True)]

"""Runs the text, link and image detectors on a batch of messages, and finds each author's standing."""

from collections.abc import Collection, Sequence
from copy import replace
from itertools import batched
from typing import NamedTuple

from whosaid_bot.features.incidents.rules import author_trust, own_style
from whosaid_bot.features.incidents.rules.policy import Standing, is_text_score_alone
from whosaid_bot.features.incidents.rules.watched_messages import (
    IncomingMessage,
    MessageContent,
    WatchedMessage,
    extract_content,
)
from whosaid_bot.features.spam.rules import images
from whosaid_bot.message import Message
from whosaid_bot.runtime.guilds import GuildContext
from whosaid_classifier.spam import Check, Detector, Evidence, Reason, Strength

_CHECK_BATCH_SIZE = 50
"""The filter runs on the thread that commands wait for, so they get a turn between batches."""


class AssessedMessage(NamedTuple):
    """A new or edited message, with every input of the policy except its author's behaviour."""

    incoming: IncomingMessage
    message: WatchedMessage
    is_first_message: bool = False
    is_own_style: bool = False


async def assess_messages(
    guild_context: GuildContext,
    batch: Sequence[IncomingMessage],
    known_newcomers: Collection[str] = (),
    *,
    known_regulars: Collection[str] = (),
    standing_at: int | None = None,
) -> list[AssessedMessage]:
    """Return the assessment of each message.

    `known_newcomers` and `known_regulars` override the standing that the database gives at time `standing_at`.
    """
    config = guild_context.config
    checks = await check_texts(guild_context, [incoming.message for incoming in batch])
    image_checks = await images.detect_images(guild_context, [incoming.media.images for incoming in batch])
    trusts = await author_trust.load_author_trust(guild_context, batch, standing_at)
    contents = await guild_context.executors.run_background(_extract_contents, batch, checks)
    assessed = []
    for incoming, text_check, image_check, trust, content in zip(
        batch, checks, image_checks, trusts, contents, strict=True
    ):
        message = incoming.message
        is_newcomer = (trust.is_newcomer and message.author not in known_regulars) or message.author in known_newcomers
        standing = Standing.STAFF if incoming.is_staff else Standing.NEWCOMER if is_newcomer else Standing.REGULAR
        check = text_check.add_evidence(*image_check.evidence, *incoming.extra_evidence)
        if standing == Standing.NEWCOMER and config.invite_alerts:
            check = check.add_evidence(*_detect_invite(check, incoming.own_invite_codes))
        watched = WatchedMessage(
            message.id,
            message.author,
            message.author_name,
            message.channel,
            message.thread,
            message.sent_at,
            message.edited_at,
            incoming.timestamp,
            content,
            standing,
            _limit_strength(check.detections) if content.is_brief else check.detections,
            time_resolution=incoming.time_resolution,
            is_forward=incoming.is_forward,
            is_in_honeypot=config.is_honeypot(message.channel, message.sent_at),
        )
        assessed.append(AssessedMessage(incoming, watched, trust.is_first_message and not incoming.is_staff))
    own_style_ids = await own_style.find_own_style_ids(
        guild_context,
        [
            incoming.message
            for incoming, message, *_ in assessed
            if message.standing == Standing.REGULAR and is_text_score_alone(message.evidence) and not message.is_forward
        ],
    )
    return [item._replace(is_own_style=item.message.id in own_style_ids) for item in assessed]


async def check_texts(guild_context: GuildContext, messages: Sequence[Message]) -> list[Check]:
    """Return the filter's `Check` for the text of each message."""
    checks: list[Check] = []
    for chunk in batched(messages, _CHECK_BATCH_SIZE, strict=False):
        checks += await guild_context.spam_filter.check_texts([message.text for message in chunk])
    return checks


def _limit_strength(evidence: Sequence[Evidence]) -> tuple[Evidence, ...]:
    """Return `evidence` with a match to a flag at most strong. Regulars use raiders' GIFs and words too."""
    return tuple(
        replace(item, strength=min(item.strength, Strength.STRONG)) if item.reason.kind != "blocked_link" else item
        for item in evidence
    )


def _detect_invite(check: Check, own_invite_codes: Collection[str]) -> list[Evidence]:
    """Return evidence for the first invite in `check` that is not one of `own_invite_codes`."""
    codes = [] if check.is_cleared else [code for code in check.invite_codes if code not in own_invite_codes]
    return [Evidence(Detector.LINK, Strength.SUSPICIOUS, Reason("invite", f"discord.gg/{code}")) for code in codes[:1]]


def _extract_contents(batch: Sequence[IncomingMessage], checks: Sequence[Check]) -> list[MessageContent]:
    return [
        extract_content(
            incoming.message.text,
            incoming.media,
            is_forward=incoming.is_forward,
            is_join_reply=incoming.is_join_reply,
            # The filter marks allowed links, and the sites that regulars post, as well known.
            trusted_pages={link.page for link in check.links if link.is_well_known},
        )
        for incoming, check in zip(batch, checks, strict=True)
    ]

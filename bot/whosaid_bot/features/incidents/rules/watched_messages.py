"""Types for watched messages, and near-duplicate comparison of their content."""

import re
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from typing import NamedTuple

from whosaid_bot.features.incidents.rules import message_types
from whosaid_bot.features.incidents.rules.policy import Action, Standing
from whosaid_bot.features.spam.rules.image_hash import is_same_image
from whosaid_bot.features.spam.rules.media import STICKER_PREFIX, MediaKeys
from whosaid_bot.message import Message
from whosaid_classifier.own_words import own_words
from whosaid_classifier.spam import (
    Evidence,
    Fingerprint,
    Strength,
    fingerprint,
    fingerprint_message,
    is_quote_or_warning,
    parse_message,
)

_GIF_DOMAINS = ("tenor.com", "giphy.com", "klipy.com")
_NUMBER = re.compile(r"[\d\s,.+\-*/^()=!]{1,20}")
_CUSTOM_EMOJI = re.compile(r"<a?:\w+:(\d+)>")
_MENTION = re.compile(r"<@[!&]?(\d+)>")
_MAX_BRIEF_LETTER_COUNT = 9
_MAX_COMPARISON_COUNT = 100


class IncomingMessage(NamedTuple):
    """A new or edited message with the Discord metadata that detection needs."""

    message: Message
    media: MediaKeys = MediaKeys()
    joined_at: int = 0
    """When the author joined the guild, or 0 if they are no longer a member."""
    pings_everyone: bool = False
    is_forward: bool = False
    is_edit: bool = False
    is_join_reply: bool = False
    """Whether it replies to a member-join notice, as Discord's "Wave to say hi" does."""
    is_staff: bool = False
    """Whether a moderator or a webhook sent it."""
    is_thread_name: bool = False
    """Whether `message` stands for a thread's name. It has the thread's id."""
    own_invite_codes: frozenset[str] = frozenset()
    """The invites in the text that are known to lead to this guild."""
    time_resolution: int = 1
    """The milliseconds to which a file may have rounded the timestamp."""
    extra_evidence: tuple[Evidence, ...] = ()
    """Evidence that a slow detector found after the message was first judged."""

    @property
    def timestamp(self) -> int:
        """When this version of the message was written."""
        return max(self.message.sent_at, self.message.edited_at)


@dataclass(frozen=True, slots=True)
class MessageContent:
    """The fingerprints and flags by which messages are compared. Contains no plain text."""

    text: Fingerprint | None
    buckets: frozenset[int]
    """The buckets of the `text` fingerprint, cached because every new message is compared with them."""
    media: MediaKeys
    external_links: frozenset[int]
    """Hashes of its invites and its links to sites that are not well known. Valid only within this process."""
    external_pages: frozenset[int]
    """Those of `external_links` that lead to more than a site's front page, which members also name in passing."""
    mentions: frozenset[int]
    has_link: bool
    has_attachment: bool
    is_brief: bool
    """Whether it is a word or two, a GIF or a sticker: content that many members send independently."""
    is_routine: bool
    """Whether it is a number or a brief command for a bot, which games have members send at any rate."""
    is_stock_reply: bool
    is_introduction: bool
    is_quote: bool
    """Whether it quotes, forwards, warns of or asks about other content."""


@dataclass(slots=True, eq=False)
class WatchedMessage:
    """A message in a watched channel, as cached for detection."""

    id: str
    author: str
    author_name: str
    channel: str
    thread: str
    sent_at: int
    edited_at: int
    timestamp: int
    content: MessageContent
    standing: Standing
    evidence: tuple[Evidence, ...] = ()
    """From its text, links and images, strongest first."""
    time_resolution: int = 1
    is_forward: bool = False
    is_in_honeypot: bool = False
    action: Action = Action.NONE
    """The highest action so far. It is `NONE` until the message is in an incident."""
    is_dismissed: bool = False

    @property
    def is_newcomer(self) -> bool:
        return self.standing == Standing.NEWCOMER

    @property
    def has_strong_evidence(self) -> bool:
        """Whether its content alone is strong or confirmed evidence."""
        return bool(self.evidence) and self.evidence[0].strength >= Strength.STRONG

    @property
    def is_probable_spam(self) -> bool:
        """Whether it has strong evidence, or any evidence and a newcomer as its author."""
        return self.has_strong_evidence or (self.is_newcomer and bool(self.evidence))


def extract_content(
    text: str,
    media: MediaKeys,
    *,
    is_forward: bool = False,
    is_join_reply: bool = False,
    trusted_pages: Collection[str] = (),
) -> MessageContent:
    """Return the `MessageContent` of `text` and `media`. Links to `trusted_pages` count as well known."""
    text = text.strip()
    parsed = parse_message(text)
    # Fingerprints ignore custom emoji, so all emoji-only messages would otherwise match.
    emoji = "" if parsed.letters or parsed.links else " ".join(sorted(set(_CUSTOM_EMOJI.findall(text))))
    text_fingerprint = fingerprint(emoji) if emoji else fingerprint_message(parsed) if text else None
    links = [link for link in parsed.links if link.domain not in _GIF_DOMAINS]
    external_links = [link for link in links if not (link.is_well_known or link.page in trusted_pages)]
    has_attachment = bool(media.images) or not all(key.startswith(STICKER_PREFIX) for key in media.files)
    is_small_talk = text_fingerprint is not None and text_fingerprint.is_small_talk
    is_brief = not (links or has_attachment) and (is_small_talk or len(parsed.letters) <= _MAX_BRIEF_LETTER_COUNT)
    is_plain = not parsed.links and not any(media)
    # `own_words` drops quotes and code as well as commands.
    is_command = is_brief and text[:1] not in ">＞`[" and not own_words(text)
    return MessageContent(
        text_fingerprint,
        frozenset(text_fingerprint.buckets if text_fingerprint else ()),
        media,
        external_links=frozenset(hash(link.page) for link in external_links),
        external_pages=frozenset(hash(link.page) for link in external_links if link.page != link.host),
        # Forwarded mentions ping nobody.
        mentions=frozenset(() if is_forward else map(hash, _MENTION.findall(text))),
        has_link=bool(links),
        has_attachment=has_attachment,
        is_brief=is_brief,
        is_routine=is_plain and (is_command or _NUMBER.fullmatch(text) is not None),
        is_stock_reply=(is_plain and message_types.is_stock_reply(parsed)) or (is_join_reply and is_brief),
        is_introduction=not links and message_types.is_introduction(text, parsed),
        is_quote=is_forward or is_quote_or_warning(text),
    )


def find_copies(message: WatchedMessage, others: Iterable[WatchedMessage]) -> list[WatchedMessage]:
    """Return the copies of `message` among `others`, comparing only the newest `_MAX_COMPARISON_COUNT` candidates.

    All probable spam by one account counts as copies, so that varying the text or the link does not hide a burst.
    """
    buckets, links, has_media = message.content.buckets, message.content.external_links, any(message.content.media)
    suspect_author = message.author if message.is_probable_spam else None
    candidates = [
        other
        for other in others
        if not buckets.isdisjoint(other.content.buckets)
        or (links and not links.isdisjoint(other.content.external_links))
        or (has_media and any(other.content.media))
        or other.author == suspect_author
        or other is message
    ]
    return [
        other
        for other in candidates[-_MAX_COMPARISON_COUNT:]
        if other is message
        or (other.author == suspect_author and other.is_probable_spam)
        or is_copy(message, other.author, other.channel, other.content)
    ]


def is_copy(message: WatchedMessage, author: str, channel: str, content: MessageContent) -> bool:
    """Return whether `message` repeats the `content` that `author` sent in `channel`.

    That takes a shared image, file or external link, or nearly the same text. Between two authors, a quote does not
    match its original, and introductions from one template match only if they are equal.
    """
    first, second, is_same_author = message.content, content, message.author == author
    if not is_same_author and first.is_quote != second.is_quote:
        return False
    is_suspect = message.evidence or (is_same_author and message.channel != channel)
    links = first.external_links if is_suspect else first.external_pages
    if _has_shared_media(first, second) or not links.isdisjoint(second.external_links):
        return True
    if first.text is None or second.text is None or not first.text.is_near(second.text):
        return False
    if not is_same_author and (first.is_introduction or second.is_introduction):
        return first.text.key == second.text.key
    if any(first.media) and any(second.media):
        # The same caption on different images is an album, unless the caption has a link.
        return first.has_link
    return not (first.text.is_small_talk and (any(first.media) or any(second.media)))


def _has_shared_media(first: MessageContent, second: MessageContent) -> bool:
    if first.media.images and second.media.images:
        return any(
            is_same_image(first_hash, second_hash)
            for first_hash in first.media.images
            for second_hash in second.media.images
        )
    shared_keys = set(first.media.files).intersection(second.media.files)
    # A sticker beside a sentence is only decoration.
    should_match_stickers = first.is_brief and second.is_brief
    return any(should_match_stickers or not key.startswith(STICKER_PREFIX) for key in shared_keys)

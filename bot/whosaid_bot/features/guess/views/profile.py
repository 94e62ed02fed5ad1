"""The profile's reply: its card, and a short text that also serves screen readers."""

import asyncio
import io

import discord

from whosaid_bot.discord_utils.replies import EMBED_COLOUR, REQUEST_ERRORS, escape_text, format_percent
from whosaid_bot.features.guess import cards
from whosaid_bot.features.guess.rules.profile import MemberProfile
from whosaid_bot.features.guess.rules.titles import format_title
from whosaid_bot.locales import Catalogue
from whosaid_bot.runtime.executors import Executors

_AVATAR_SIZE = 256
_AVATAR_TIMEOUT_SECONDS = 2
_MAX_WORD_COUNT = 6
_MAX_HABIT_COUNT = 3
_MAX_CLUE_LENGTH = 24


async def render_profile_file(
    executors: Executors, translate: Catalogue, member: discord.Member, profile: MemberProfile
) -> discord.File:
    """Return the card of `member` as an attachment."""
    avatar = await _fetch_avatar(member)
    png = await executors.run_background(cards.render_profile_card, translate, member.display_name, avatar, profile)
    return discord.File(io.BytesIO(png), "profile.png", description=translate("card-profile-alt"))


def build_profile_embed(translate: Catalogue, title: str, profile: MemberProfile) -> discord.Embed:
    """Return the text of `profile`, above the image from `render_profile_file`."""
    correct_count, test_count = profile.accuracy
    share = format_percent(correct_count / max(1, test_count))
    accuracy_key = "profile-recognised" if test_count else "profile-untested"
    words = [escape_text(clue.text, _MAX_CLUE_LENGTH) for clue in profile.words[:_MAX_WORD_COUNT]]
    habits = [
        translate.format_habit(clue, escape_text(clue.text, _MAX_CLUE_LENGTH))
        for clue in profile.habits[:_MAX_HABIT_COUNT]
    ]
    lines = [
        f"**{format_title(translate, profile.habits)}**",
        *(
            translate(key, items=" · ".join(items))
            for key, items in (("profile-words", words), ("profile-habits", habits))
            if items
        ),
        translate("profile-learned", messages=profile.message_count),
        translate(accuracy_key, right=correct_count, tested=test_count, share=share),
    ]
    embed = discord.Embed(title=title, description="\n".join(lines), colour=EMBED_COLOUR)
    return embed.set_image(url="attachment://profile.png")


async def _fetch_avatar(member: discord.Member) -> bytes | None:
    """Return the member's avatar as a PNG file, or None if they have none or Discord does not deliver it in time."""
    asset = member.guild_avatar or member.avatar
    try:
        async with asyncio.timeout(_AVATAR_TIMEOUT_SECONDS):
            return await asset.replace(size=_AVATAR_SIZE, format="png").read() if asset else None
    except REQUEST_ERRORS:
        return None

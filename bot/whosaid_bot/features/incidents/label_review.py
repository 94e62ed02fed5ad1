"""Lists and removes spam labels, for both /whosaid-mod and /whosaid-admin."""

import discord

from whosaid_bot.clock import SECOND
from whosaid_bot.core import labels
from whosaid_bot.discord_utils.replies import (
    EMBED_COLOUR,
    UserFacingError,
    escape_text,
    get_user_catalogue,
    make_button,
    make_jump_url,
    send_reply,
)
from whosaid_bot.features.incidents.visibility import can_view_records
from whosaid_bot.locales import Catalogue
from whosaid_bot.runtime.guilds import GuildContext
from whosaid_bot.storage.labels import Label

PAGE_SIZE = 10
_MAX_QUOTE_LENGTH = 80


async def show_page(
    interaction: discord.Interaction,
    guild_context: GuildContext,
    member: discord.Member,
    moderator: discord.abc.Snowflake | None,
    page: int,
) -> None:
    """Reply with a page of the labels by `moderator`, or by anyone. Only messages that `member` can read are quoted."""
    translate = get_user_catalogue(interaction)
    page_labels = await labels.list_newest_labels(
        guild_context, str(moderator.id) if moderator else None, limit=PAGE_SIZE, offset=(page - 1) * PAGE_SIZE
    )
    if not page_labels:
        raise UserFacingError("labels-none")
    lines, buttons = [], []
    for label in page_labels:
        is_visible = can_view_records(member, label.channel, interaction.channel)
        lines.append(_format_label(translate, member.guild.id, label, is_visible=is_visible))
        if is_visible and label.image_hashes and label.target.isdecimal():
            buttons.append(make_button(translate("button-label-images", id=str(label.id)), "label-images", label.id))
    embed = discord.Embed(title=translate("labels-title", page=page), description="\n".join(lines), colour=EMBED_COLOUR)
    await send_reply(interaction, embed=embed.set_footer(text=translate("labels-footer")), buttons=buttons)


async def require_label(guild_context: GuildContext, label_id: int) -> Label:
    """Return the label `label_id`, or raise `UserFacingError`."""
    if (label := await labels.find_label(guild_context, label_id)) is None:
        raise UserFacingError("label-gone")
    return label


async def remove_label(interaction: discord.Interaction, guild_context: GuildContext, label: Label) -> None:
    """Remove `label` in the caller's name, and reply."""
    await labels.remove_labels(guild_context, [label], moderator=str(interaction.user.id))
    await send_reply(interaction, get_user_catalogue(interaction)("labels-removed"))


def _format_label(translate: Catalogue, guild_id: int, label: Label, *, is_visible: bool) -> str:
    line = translate(
        "labels-line",
        id=str(label.id),
        label=translate("button-spam" if label.is_spam else "button-ham"),
        who=f"<@{label.moderator}>" if label.moderator else translate("labels-nobody"),
        how=translate(f"labels-via-{label.via.removeprefix('super-')}"),
        when=f"<t:{label.created_at // SECOND}:d>",
    )
    if not is_visible:
        return f"{line}\n> {translate('labels-hidden')}"
    if label.target.isdecimal():
        line += " " + make_jump_url(guild_id, label.channel, label.thread, label.target)
    content = [escape_text(" ".join(label.text.split()), _MAX_QUOTE_LENGTH)]
    if label.image_hashes:
        content.insert(0, translate("labels-images", count=len(label.image_hashes)))
    return f"{line}\n> {' '.join(content).strip() or '…'}"

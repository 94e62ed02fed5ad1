import io
import re

import discord
import pytest
from hypothesis import given
from hypothesis import strategies as st

from whosaid_bot.discord_utils.replies import defer_reply, escape_text, send_reply


@given(st.text(st.sampled_from("\\*_~`|<>[]()#:/@-.1 a\n\0\u202e\ud800"), max_size=30))
def test_escaped_text_has_no_unescaped_markup_and_keeps_every_printable_character(text):
    escaped_text = escape_text(text)
    assert not re.search(r"[*_~`|<>\[\]#:/\\\0\u202e\ud800-]|@(?!\u200b)", re.sub(r"\\[^\w\s]|\\_", "", escaped_text))
    rendered_text = re.sub(r"\\(.)", r"\1", escaped_text).replace("\u200b", "")
    assert rendered_text == re.sub("[\0\u202e]", "", text.replace("\0", "\ufffd").replace("\ud800", "\ufffd"))


@pytest.mark.parametrize("is_defer_public", [False, True])
@pytest.mark.parametrize("is_reply_public", [False, True])
async def test_no_follow_up_comes_straight_after_a_defer_and_no_private_reply_becomes_public(
    guild_fixture, monkeypatch, is_defer_public, is_reply_public
):
    was_loading_at_follow_up, send_follow_up = [], discord.Webhook.send

    @guild_fixture.env.bot.tree.command(name="reply-twice")
    async def reply_twice(interaction: discord.Interaction):
        async def record_follow_up(webhook, **options):
            was_loading_at_follow_up.append(
                any(message.flags.loading for message in guild_fixture.general.history(viewer=guild_fixture.maya))
            )
            return await send_follow_up(webhook, **options)

        monkeypatch.setattr(discord.Webhook, "send", record_follow_up)
        await defer_reply(interaction, public=is_defer_public)
        await send_reply(interaction, "first", public=is_reply_public, file=discord.File(io.BytesIO(b"a"), "a.txt"))
        monkeypatch.setattr(discord.Webhook, "send", send_follow_up)
        await send_reply(interaction, "second")

    await guild_fixture.env.bot.tree.sync()
    await guild_fixture.maya.slash(guild_fixture.general, "reply-twice")
    replies = guild_fixture.general.history(viewer=guild_fixture.maya)
    assert not any(was_loading_at_follow_up)
    assert [(reply.content, reply.flags.ephemeral, len(reply.attachments)) for reply in replies] == [
        ("first", not (is_defer_public and is_reply_public), 1),
        ("second", True, 0),
    ]

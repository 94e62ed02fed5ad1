"""Renders the profile and recap images. It is CPU-bound: call it in an executor.

The renderers are imported on first use, in that executor, since wordcloud imports matplotlib, which is slow to load.
"""

from collections.abc import Mapping

from whosaid_bot.features.guess.rules.profile import MemberProfile
from whosaid_bot.features.guess.rules.stats import GuessStats
from whosaid_bot.locales import Catalogue


def render_profile_card(translate: Catalogue, name: str, avatar: bytes | None, profile: MemberProfile) -> bytes:
    """Return a member's card as a PNG file. Without an `avatar` image, it shows the first letter of `name`."""
    from whosaid_bot.features.guess.cards.profile_card import draw_profile_card

    return draw_profile_card(translate, name, avatar, profile)


def render_recap_card(translate: Catalogue, guild_name: str, stats: GuessStats, names: Mapping[str, str]) -> bytes:
    """Return a guild's card as a PNG file. Only authors in `names` win awards."""
    from whosaid_bot.features.guess.cards.recap_card import draw_recap_card

    return draw_recap_card(translate, guild_name, stats, names)

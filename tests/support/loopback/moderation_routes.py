"""The REST routes for members, timeouts, bans and AutoMod rules."""

from datetime import datetime, timedelta

from discord import AutoModRuleTriggerType
from discord.utils import utcnow

from tests.support.loopback.api import ApiError, get_or_404, require_permissions, require_valid
from tests.support.loopback.state import BOT_USER

_MAX_TIMEOUT = timedelta(days=28)
_MAX_DELETE_MESSAGE_SECONDS = 7 * 24 * 3600


class ModerationRoutes:
    def __init__(self, state):
        self._state = state
        self._ban_reasons = {}
        rules_path = "/guilds/{guild_id}/auto-moderation/rules"
        self.routes = [
            ("GET", "/guilds/{guild_id}/members/{user_id}", self._get_member),
            ("PATCH", "/guilds/{guild_id}/members/{user_id}", self._time_out_member),
            ("GET", "/guilds/{guild_id}/bans/{user_id}", self._get_ban),
            ("PUT", "/guilds/{guild_id}/bans/{user_id}", self._ban_user),
            ("DELETE", "/guilds/{guild_id}/bans/{user_id}", self._unban_user),
            ("POST", "/guilds/{guild_id}/bulk-ban", self._bulk_ban),
            ("GET", rules_path, lambda request, guild_id: list(self._get_rules(guild_id).values())),
            ("POST", rules_path, self._create_rule),
            ("GET", rules_path + "/{rule_id}", self._get_rule),
            ("PATCH", rules_path + "/{rule_id}", self._edit_rule),
            ("DELETE", rules_path + "/{rule_id}", self._delete_rule),
        ]

    def _get_member(self, request, guild_id, user_id):
        get_or_404(self._state.guilds, guild_id, 10004)
        return get_or_404(self._state.members[guild_id], user_id, 10007)

    def _time_out_member(self, request, guild_id, user_id):
        member = self._get_member(request, guild_id, user_id)
        guild = self._get_guild(guild_id, "moderate_members")
        if not self._outranks(guild, user_id) or self._state.compute_guild_permissions(guild, member).administrator:
            raise ApiError(403, 50013, "Missing Permissions")
        until = request.body["communication_disabled_until"]
        require_valid(
            not until or datetime.fromisoformat(until) <= utcnow() + _MAX_TIMEOUT, "communication_disabled_until"
        )
        member["communication_disabled_until"] = until
        return member

    def _get_ban(self, request, guild_id, user_id):
        self._get_guild(guild_id, "ban_members")
        if user_id not in self._state.bans[guild_id]:
            raise ApiError(404, 10026, "Unknown Ban")
        user = {"id": user_id, "username": "banned", "discriminator": "0", "avatar": None}
        return {"user": user, "reason": self._ban_reasons.get((guild_id, user_id)) or None}

    def _ban_user(self, request, guild_id, user_id):
        guild = self._get_guild(guild_id, "ban_members")
        delete_message_seconds = _get_delete_message_seconds(request)
        if not self._outranks(guild, user_id):
            raise ApiError(403, 50013, "Missing Permissions")
        self._state.ban_user(guild, user_id, delete_message_seconds)
        self._ban_reasons[guild_id, user_id] = request.reason

    def _unban_user(self, request, guild_id, user_id):
        self._get_ban(request, guild_id, user_id)
        self._state.bans[guild_id].remove(user_id)
        self._ban_reasons.pop((guild_id, user_id), None)

    def _bulk_ban(self, request, guild_id):
        guild = self._get_guild(guild_id, "ban_members", "manage_guild")
        user_ids = [str(user_id) for user_id in request.body["user_ids"]]
        require_valid(1 <= len(set(user_ids)) == len(user_ids) <= 200, "user_ids")
        delete_message_seconds = _get_delete_message_seconds(request)
        banned_ids = [id_ for id_ in user_ids if id_ not in self._state.bans[guild_id] and self._outranks(guild, id_)]
        if not banned_ids:
            raise ApiError(400, 500000, "Failed to ban users")
        for user_id in banned_ids:
            self._state.ban_user(guild, user_id, delete_message_seconds)
            self._ban_reasons[guild_id, user_id] = request.reason
        return {"banned_users": banned_ids, "failed_users": [id_ for id_ in user_ids if id_ not in banned_ids]}

    def _get_rules(self, guild_id):
        self._get_guild(guild_id, "manage_guild")
        return self._state.automod_rules[guild_id]

    def _get_rule(self, request, guild_id, rule_id):
        return get_or_404(self._get_rules(guild_id), rule_id, 0)

    def _create_rule(self, request, guild_id):
        rules, trigger_type = self._get_rules(guild_id), request.body["trigger_type"]
        max_rule_count = 6 if trigger_type == AutoModRuleTriggerType.keyword.value else 1
        require_valid(sum(rule["trigger_type"] == trigger_type for rule in rules.values()) < max_rule_count, "rules")
        rule = {"id": self._state.generate_id(), "guild_id": guild_id, "creator_id": BOT_USER["id"], "enabled": False}
        return self._save_rule(rule | {"trigger_metadata": {}, "exempt_roles": [], "exempt_channels": []}, request.body)

    def _edit_rule(self, request, **ids):
        return self._save_rule(self._get_rule(request, **ids), request.body)

    def _delete_rule(self, request, guild_id, rule_id):
        del self._state.automod_rules[guild_id][self._get_rule(request, guild_id, rule_id)["id"]]

    def _save_rule(self, rule, body):
        rule = rule | {key: value for key, value in body.items() if value is not None}
        keywords = rule["trigger_metadata"].get("keyword_filter", [])
        require_valid(len(keywords) <= 1000 and all(1 <= len(keyword) <= 60 for keyword in keywords), "keyword_filter")
        require_valid(len(rule["exempt_roles"]) <= 20, "exempt_roles")
        require_valid(len(rule["exempt_channels"]) <= 50, "exempt_channels")
        for action in rule["actions"]:
            require_valid(len((action.get("metadata") or {}).get("custom_message") or "") <= 150, "custom_message")
        self._state.automod_rules[rule["guild_id"]][rule["id"]] = rule
        return rule

    def _get_guild(self, guild_id, *required_permissions):
        guild = get_or_404(self._state.guilds, guild_id, 10004)
        bot_member = self._state.members[guild_id][BOT_USER["id"]]
        require_permissions(self._state.compute_guild_permissions(guild, bot_member), *required_permissions)
        return guild

    def _outranks(self, guild, user_id):
        """Return whether the role hierarchy lets the bot act on `user_id`, who need not be a member."""
        members = self._state.members[guild["id"]]

        def get_top_position(member_id):
            return max(
                (role["position"] for role in guild["roles"] if role["id"] in members[member_id]["roles"]), default=0
            )

        if user_id == guild["owner_id"]:
            return False
        return user_id not in members or get_top_position(user_id) < get_top_position(BOT_USER["id"])


def _get_delete_message_seconds(request):
    seconds = int(((request.body or {}) | request.query).get("delete_message_seconds", 0))
    require_valid(0 <= seconds <= _MAX_DELETE_MESSAGE_SECONDS, "delete_message_seconds")
    return seconds

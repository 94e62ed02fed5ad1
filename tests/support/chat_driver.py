"""Sends messages straight to the incident tracker, with a real database and the real spam filter."""

import random
from copy import replace
from itertools import count

from whosaid_bot.clock import DAY, SECOND
from whosaid_bot.features.incidents.rules import records
from whosaid_bot.features.incidents.rules.policy import Action
from whosaid_bot.features.incidents.rules.tracker import IncidentTracker
from whosaid_bot.features.incidents.rules.watched_messages import IncomingMessage
from whosaid_bot.message import Message

CHANNELS = [f"room{number}" for number in range(6)]


def generate_sentence(seed):
    """Return a random sentence that is not a near duplicate of the sentence for any other `seed`."""
    rng = random.Random(seed)
    return "the " + " and the ".join("".join(rng.choices("bcdfghklmnprstaeiou", k=7)) for _ in range(3))


class ChatDriver:
    """Sends messages to the `IncidentTracker`. Authors named "new..." have just joined; the others joined before the
    bot.
    """

    def __init__(self, guild_context):
        self.guild_context, self.now, self._ids = guild_context, guild_context.clock(), count(1)
        self.channels = list(CHANNELS)

    def build_incoming(self, author, text, channel=0, **overrides):
        message = Message(str(next(self._ids)), author, text, self.channels[channel], sent_at=self.now)
        if overrides.get("is_edit"):
            message = replace(message, sent_at=self.now - DAY, edited_at=self.now)
        joined_at = self.now if author.startswith("new") else self.guild_context.clock() - 30 * DAY
        return IncomingMessage(message, **{"joined_at": joined_at} | overrides)

    async def send_messages(self, entries, seconds_apart=1, **overrides):
        batch = []
        for entry in entries:
            self.now += round(seconds_apart * SECOND)
            batch.append(self.build_incoming(*entry, **overrides))
        return await self.guild_context.get_state(IncidentTracker).process_batch(batch)

    async def get_actions(self, entries, seconds_apart=1, **overrides):
        """Send each of `entries` in its own batch, and return the highest action for each."""
        message_ids, actions = [], {}
        for entry in entries:
            self.now += round(seconds_apart * SECOND)
            incoming = self.build_incoming(*entry, **overrides)
            message_ids.append(incoming.message.id)
            for assignment in await self.guild_context.get_state(IncidentTracker).process_batch([incoming]):
                actions[assignment.row.id] = max(assignment.action, actions.get(assignment.row.id, Action.NONE))
        return [actions.get(message_id, Action.NONE) for message_id in message_ids]

    async def list_incident_authors(self):
        """Return the authors of each incident's messages."""
        incident_records = [
            await records.load_record(self.guild_context, incident.id)
            for incident in await records.list_incidents_with_outdated_alerts(self.guild_context)
        ]
        return [[message.author for message in record.messages] for record in incident_records]

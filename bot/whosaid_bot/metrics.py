"""Prometheus metrics. Label values come from fixed sets: never an id, a name or message text."""

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram

REGISTRY = CollectorRegistry()
"""Separate from the default registry, which belongs to a host bot and would reject these names after a reload."""

GATEWAY_CONNECTED = Gauge("whosaid_gateway_connected", "1 while every shard is connected.", registry=REGISTRY)
QUEUE_DEPTH = Gauge("whosaid_queue_depth", "Items waiting, over all servers.", ["queue"], registry=REGISTRY)
COMMAND_LATENCY = Histogram(
    "whosaid_command_latency_seconds", "Time taken to handle a command or a button.", ["command"], registry=REGISTRY
)
ALERT_LATENCY = Histogram(
    "whosaid_alert_latency_seconds", "Time from an incident's opening to its first alert.", registry=REGISTRY
)
ACTIONS = Counter("whosaid_actions", "Moderation actions, by outcome.", ["action", "outcome"], registry=REGISTRY)
DISCORD_RESPONSES = Counter(
    "whosaid_discord_responses", "Responses from Discord's REST API, by HTTP status.", ["status"], registry=REGISTRY
)
ERRORS = Counter("whosaid_errors", "Failed operations, by exception class.", ["type"], registry=REGISTRY)

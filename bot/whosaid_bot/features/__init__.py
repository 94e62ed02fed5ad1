"""One package per feature: `cogs` handle Discord's events, `views` render, and `rules` import no discord."""

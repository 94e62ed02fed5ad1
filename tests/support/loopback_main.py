"""`python -m tests.support.loopback_main PORT ARGS…` is `whosaid ARGS…`, pointed at that loopback port."""

import os
import sys
from functools import partialmethod

from discord.ext.commands import Bot

from tests.support.loopback import get_client_patches

if __name__ == "__main__":
    for setting in get_client_patches(int(sys.argv.pop(1)), os.environ.get("LOOPBACK_SCHEME", "http")):
        setattr(*setting)
    # The loopback server sends all guilds at once, so shorten discord.py's default two-second wait for more.
    Bot.__init__ = partialmethod(Bot.__init__, guild_ready_timeout=0.2)
    sys.argv[0] = "whosaid"

    from whosaid_bot.cli import main

    sys.exit(main())

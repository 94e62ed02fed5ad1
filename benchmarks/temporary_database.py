"""A data directory for a benchmark that calls the services in its own process."""

import os
from pathlib import Path

from benchmarks.measuring import KEY
from whosaid_bot.settings import Settings
from whosaid_bot.storage.data_directory import DataDirectory


def create_temporary_data_directory(root: Path) -> DataDirectory:
    """Return an encrypted data directory under `root`, overriding the one that the environment names."""
    os.environ.update(WHOSAID_DATA_DIR=str(root / "data"), WHOSAID_KEY=KEY)
    return DataDirectory.from_settings(Settings.from_environment())

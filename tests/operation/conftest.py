import shutil
from contextlib import chdir

import pytest

from tests.support.chat import write_chat
from tests.support.command import run_cli
from tests.support.sandbox import KEY, open_sandbox


@pytest.fixture(autouse=True)
def isolated_working_directory(tmp_path, monkeypatch):
    """Change to `tmp_path`, with an empty `.env` so that none in a parent directory is found."""
    monkeypatch.chdir(tmp_path)
    (tmp_path / ".env").touch()


@pytest.fixture
async def sandbox(tmp_path):
    async with open_sandbox(tmp_path) as test_sandbox:
        yield test_sandbox
        for child in test_sandbox.children:
            print(child.output)  # pytest shows it when the test fails.


@pytest.fixture(scope="session")
def template_directory(tmp_path_factory):
    root = tmp_path_factory.mktemp("template")
    (root / ".env").touch()
    chat_path = write_chat(root / "chat.jsonl", 600)
    with chdir(root):
        for guild_id in "12":
            run_cli("import", chat_path, "--guild", guild_id, WHOSAID_DATA_DIR="data", WHOSAID_KEY=KEY)
    return root / "data"


@pytest.fixture
def populated_data_directory(template_directory, data_directory):
    """The data directory, with databases 1 and 2, which hold the same chat."""
    shutil.copytree(template_directory, data_directory.path, dirs_exist_ok=True)
    return data_directory

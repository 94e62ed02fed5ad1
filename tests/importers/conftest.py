import json

import pytest


@pytest.fixture
def write_file(tmp_path):
    """Return a function that saves text, bytes or JSON Lines rows, and returns the path."""

    def write(content, name="chat.jsonl"):
        if isinstance(content, list):
            content = "".join(json.dumps(row) + "\n" for row in content)
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return write

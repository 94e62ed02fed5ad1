"""Reads `.env`, which only the `whosaid` command does."""

import io
import os
import re
from pathlib import Path

from dotenv import find_dotenv
from dotenv.parser import parse_stream

from whosaid_bot.errors import WhosaidError
from whosaid_bot.settings import ENVIRONMENT_VARIABLES, PATH_VARIABLES, Settings

_SYNTAX_ERROR_MESSAGE = "write it as NAME=value, in UTF-8, and close any quotation mark."


def load_settings() -> Settings:
    """Return the settings from the environment and, where that has none, from the nearest `.env`."""
    if dotenv_path := find_dotenv(usecwd=True):
        for name, value in _read_variables(Path(dotenv_path)).items():
            if not os.environ.get(name):
                os.environ[name] = value
    return Settings.from_environment()


def _read_variables(path: Path) -> dict[str, str]:
    """Return whosaid's variables from the file `path`.

    An invalid line raises, since skipping it could select another key or data directory.
    """
    try:
        text = path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError:
        raise WhosaidError(f"{path} is not UTF-8 text. Save it again as UTF-8.") from None
    except OSError as error:
        raise WhosaidError(f"Can't read {path}: {error.strerror}.") from error
    variables = {}
    for binding in parse_stream(io.StringIO(text)):
        if binding.key is None and not binding.error:
            continue
        name, value = (binding.key or "").upper(), binding.value
        if error_message := _validate_assignment(name, value):
            # A statement includes the blank lines before it.
            statement = binding.original.string
            line_number = binding.original.line + statement.removesuffix(statement.lstrip()).count("\n")
            raise WhosaidError(f"{path}, line {line_number}: {error_message}")
        # `.env.example` lists every name with an empty value, which must not override an assignment added above it.
        if name in ENVIRONMENT_VARIABLES and value and (value := value.strip()):
            is_relative_to_file = name in PATH_VARIABLES and not value.startswith("~")
            variables[name] = str(path.parent / value) if is_relative_to_file else value
    return variables


def _validate_assignment(name: str, value: str | None) -> str | None:
    """Return an error message if `name=value` is invalid, else None.

    The message omits `value`, which may be a secret.
    """
    if value is None or "\0" in name + value:
        return _SYNTAX_ERROR_MESSAGE
    if name not in ENVIRONMENT_VARIABLES:
        is_misspelt = name.startswith("WHOSAID")
        return (
            f"there is no such setting. The settings are {', '.join(ENVIRONMENT_VARIABLES)}." if is_misspelt else None
        )
    if name in PATH_VARIABLES and re.search("[\x00-\x1f]", value):
        return "in double quotes a backslash is an escape. Write the path without them."
    if name in PATH_VARIABLES and value.startswith(("$", "%")):
        return "variables are not expanded. Write the path out, or start it with ~."
    try:
        os.fsencode(value)
    except UnicodeEncodeError:
        return "this system's locale can't hold that value. Set PYTHONUTF8=1."
    return None

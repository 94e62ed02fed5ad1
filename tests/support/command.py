import os
from unittest import mock

from click.testing import CliRunner

from whosaid_bot.cli import main


def run_cli(*arguments, status=0, stdin=None, **variables):
    """Run `whosaid ARGUMENTS` in this process without a token, and assert that it exits with `status`.

    `variables` are added to the environment. Return standard output, with standard error too if the status is not 0.
    """
    with mock.patch.dict(os.environ, variables, DISCORD_TOKEN=""):
        result = CliRunner().invoke(main, list(map(str, arguments)), input=stdin, catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result.stdout if status == 0 else result.output

import re

from docs.generate import ROOT, format_discord_commands, format_terminal_commands

PAGES = [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")]


async def test_the_command_reference_is_current(guild_fixture):
    """On failure, run `python -m docs.generate`."""
    page = (ROOT / "docs/commands.md").read_text("utf-8")
    assert format_discord_commands(guild_fixture.env.bot.tree) in page and format_terminal_commands() in page


def test_relative_links_resolve():
    links = [(page, link) for page in PAGES for link in re.findall(r"\]\((?!http)([^)#]+)", page.read_text("utf-8"))]
    assert links and [(page.name, link) for page, link in links if not (page.parent / link).exists()] == []


def test_ci_runs_the_readmes_test_command():
    [command] = [line for line in (ROOT / ".ci/run").read_text().splitlines() if line.endswith("pytest")]
    assert all(command in (ROOT / name).read_text("utf-8") for name in ("README.md", "README.ja.md"))

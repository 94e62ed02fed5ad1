"""The built package, installed outside the checkout and loaded into a third-party bot."""

import json
import shutil
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path
from zipfile import ZipFile

import pytest
from hatchling.builders.wheel import WheelBuilder

from tests.support.chat import DISTINCTIVE_WORDS
from tests.support.loopback import TOKEN, get_client_patches, wait_until
from tests.support.sandbox import REPOSITORY_ROOT

PACKAGES = ("bot/whosaid_bot", "classifier/whosaid_classifier")
SPAM_TEXT = "@everyone FREE Nitro for 3 months! Claim yours now: https://dlscord-nitro.example/gift"
HAM_TEXT = "what time are we meeting tomorrow?"


def list_package_files(package):
    return {file.relative_to(package) for file in package.rglob("*.*") if "__pycache__" not in file.parts}


async def test_the_wheel_runs_in_a_host_bot_without_side_effects(sandbox):
    discord, sandbox_guild, site_directory = sandbox.discord, sandbox.add_sandbox_guild(), sandbox.root / "site"
    console = discord.add_channel(sandbox_guild.guild, "console")
    [wheel] = WheelBuilder(str(REPOSITORY_ROOT)).build(directory=str(sandbox.root), versions=["standard"])
    with ZipFile(wheel) as archive:
        archive.extractall(site_directory)
    shutil.copy(Path(__file__).with_name("host.py"), sandbox.root / "bot.py")
    (sandbox.root / "classifier.py").write_text("OWNER = 'host'")
    host = sandbox.spawn(
        "bot.py", *(url for _, _, url in get_client_patches(discord.port)), TOKEN, PYTHONPATH=str(site_directory)
    )

    def get_reports():
        return [
            request.body["content"]
            for request in discord.find_requests("POST /channels/*")
            if request.body["content"][0] == "{"
        ]

    async def run_host_command(command):
        report_count = len(get_reports())
        discord.send_message(console, sandbox_guild.admin, command)
        return json.loads((await wait_until(lambda: get_reports()[report_count:]))[0])

    await host.wait_for_output("has connected to Gateway")
    baseline = await run_host_command("!extension")
    loaded = await run_host_command("!extension load")
    assert [Path(origin).parents[1] for origin in loaded["origins"].values()] == [site_directory, site_directory]
    assert not discord.find_requests("PUT *")

    await sandbox_guild.invoke_admin_command(
        "whosaid-admin channel add", channel=sandbox_guild.channel
    ).wait_for_reply()
    sandbox_guild.send_chat(80)
    await wait_until(sandbox_guild.is_learned)
    assert await sandbox_guild.request_guess("@everyone omg ramen later lol") == "ben"
    denied_interaction = discord.invoke_command(sandbox_guild.channel, sandbox_guild.members[0], "whosaid-admin status")
    assert "Manage Server" in (await denied_interaction.wait_for_reply())["content"]
    assert (await run_host_command("!extension"))["resources"]["stores"] >= 1
    assert "The bot is running" in await sandbox.run_in_process("rekey", WHOSAID_NEW_KEY="new", status=1)

    reloaded = await run_host_command("!extension reload")
    assert reloaded["resources"]["listeners"] == loaded["resources"]["listeners"] > 0
    sandbox_guild.send_chat(5, seed=1)
    await wait_until(sandbox_guild.is_learned)
    assert await sandbox_guild.request_guess() == "ben"
    assert baseline["host_state"] == loaded["host_state"] == reloaded["host_state"]

    await run_host_command("!translate")
    japanese_descriptions = {
        command["name"]: command.get("description_localizations", {}).get("ja") for command in discord.commands
    }
    assert japanese_descriptions["own"] == "ホスト"
    assert not japanese_descriptions["whosaid"].isascii()
    assert (await run_host_command("!extension unload"))["resources"] == baseline["resources"]

    request_bodies = [
        request.body.get("data", request.body)
        for request in discord.find_requests("POST *") + discord.find_requests("PATCH *")
    ]
    extension_bodies = [body for body in request_bodies if body.get("embeds") or body.get("content", "{")[0] != "{"]
    assert len(extension_bodies) >= 5
    assert all(body["allowed_mentions"] == {"parse": []} for body in extension_bodies)
    assert "DEBUG:aiosqlite" in host.output
    assert not [
        text
        for text in (*DISTINCTIVE_WORDS, "THE HOST SAW AN ERROR", "ERROR:", sandbox.data_directory.key.hex())
        if text in host.output
    ]
    await assert_cli_works_without_setup(sandbox, site_directory, "-m", "whosaid_bot.cli")


@pytest.mark.skipif(not (shutil.which("git") and find_spec("pip")), reason="needs git and pip")
async def test_an_install_from_a_git_url_is_complete(sandbox):
    repository, site_directory = sandbox.root / "repository", sandbox.root / "site"
    for package in PACKAGES:
        shutil.copytree(REPOSITORY_ROOT / package, repository / package, ignore=shutil.ignore_patterns("__pycache__"))
    for file in ("pyproject.toml", "README.md", ".gitignore"):
        shutil.copy(REPOSITORY_ROOT / file, repository)
    commit_all(repository)

    offline_flags = ("--no-index", "--no-deps", "--no-build-isolation", "--no-compile", "--disable-pip-version-check")
    await sandbox.spawn(
        "-m", "pip", "install", *offline_flags, "--target", site_directory, f"git+{repository.as_uri()}"
    ).wait_for_exit()
    for package in PACKAGES:
        assert list_package_files(site_directory / Path(package).name) == list_package_files(REPOSITORY_ROOT / package)
    if sys.platform != "win32":
        await assert_cli_works_without_setup(sandbox, site_directory, site_directory / "bin" / "whosaid")


async def assert_cli_works_without_setup(sandbox, site_directory, *command):
    """Assert that the demo runs, and that the pretrained model separates spam from ham without any labels."""
    query_file = sandbox.root / "questions.jsonl"
    query_file.write_text("".join(json.dumps({"text": text}) + "\n" for text in (SPAM_TEXT, HAM_TEXT)))
    environment = {"PYTHONPATH": str(site_directory), "WHOSAID_DATA_DIR": str(sandbox.root / "unused")}
    demo = sandbox.spawn(*command, "demo", **environment)
    checks = await sandbox.spawn(
        *command, "spam", "check", "--file", query_file, "--json", **environment
    ).wait_for_exit()
    verdicts = [json.loads(line)["verdict"] for line in checks.splitlines() if line.startswith("{")]
    assert verdicts == ["spam", "ham"]
    await wait_until(lambda: demo.process.poll() is not None)
    assert (demo.process.returncode, "さくら" in demo.output) == (0, True), demo.output


def commit_all(repository):
    author = ("-c", "user.name=test", "-c", "user.email=test@example.org", "-c", "commit.gpgsign=false")
    for arguments in (["init"], ["add", "."], [*author, "commit", "--no-verify", "-m", "All"]):
        subprocess.run(["git", *arguments], cwd=repository, check=True, capture_output=True)

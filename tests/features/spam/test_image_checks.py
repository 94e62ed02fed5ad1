"""Images in `whosaid spam check`, in the Spam check menu and in watched channels."""

import json
import sys

import pytest

from tests.support.command import run_cli
from tests.support.guild_fixture import get_reply_text
from tests.support.images import SCAM_IMAGE_LINES, draw_text_image, encode_image, generate_photo, make_variant
from tests.support.incidents import click_alert_button, filter_undeleted, get_alerts, set_up_watched_channels

SCAM_FILE = encode_image(draw_text_image(SCAM_IMAGE_LINES))


@pytest.fixture
def without_ocr(monkeypatch):
    monkeypatch.setitem(sys.modules, "rapidocr", None)


def test_cli_reads_the_text_of_each_image(tmp_path):
    (photo := tmp_path / "photo.png").write_bytes(encode_image(generate_photo(1), scale=0.25))
    (scam := tmp_path / "scam.png").write_bytes(SCAM_FILE)
    result = json.loads(run_cli("spam", "check", "bro", "--image", photo, "--image", scam, "--json"))
    assert (result["verdict"], result["evidence"][0]["kind"]) == ("spam", "image_text")


def test_cli_is_unsure_without_ocr_and_names_an_unreadable_file(tmp_path, without_ocr):
    (path := tmp_path / "scam.png").write_bytes(SCAM_FILE)
    assert json.loads(run_cli("spam", "check", "--image", path, "--json"))["verdict"] == "unsure"
    path.write_text("no image")
    assert "scam.png: The file is not a PNG" in run_cli("spam", "check", "--image", path, status=1)


@pytest.mark.anyio
async def test_variant_of_a_flagged_image_alerts_until_not_spam(guild_fixture, without_ocr):
    await set_up_watched_channels(guild_fixture, auto_delete=True)

    def send_image(member, image):
        return member.send(guild_fixture.general, attachments=[("image.png", encode_image(image))])

    await guild_fixture.mod.react(await send_image(guild_fixture.spammer, generate_photo(1)), "🚫")
    alert_count = len(get_alerts(guild_fixture)) + 1
    variant = await send_image(guild_fixture.maya, make_variant(generate_photo(1), shift=0.15))
    assert len(get_alerts(guild_fixture)) == alert_count and filter_undeleted(guild_fixture, [variant])
    await click_alert_button(guild_fixture, "Not spam")
    await send_image(guild_fixture.oliver, make_variant(generate_photo(1), "third-site.example", shift=0.13))
    assert len(get_alerts(guild_fixture)) == alert_count


@pytest.mark.anyio
async def test_scam_text_is_reported_by_the_menu(guild_fixture):
    message = await guild_fixture.spammer.send(guild_fixture.general, attachments=[("image.png", SCAM_FILE)])
    reply = get_reply_text(await guild_fixture.maya.context_menu(guild_fixture.general, "Spam check", message))
    assert "The text in an image reads like a scam" in reply

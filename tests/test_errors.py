import logging

from whosaid_bot.errors import WhosaidError, log_failure


def fail_with(text):
    raise ValueError(text)


def test_an_unexpected_failure_is_logged_without_its_message(caplog):
    message_text = " ".join(["a", "member's", "words"])
    try:
        fail_with(message_text)
    except ValueError as error:
        log_failure("Learning", error)
    assert "ValueError" in caplog.text and "fail_with" in caplog.text
    assert message_text not in caplog.text
    caplog.clear()


def test_a_repeated_error_is_logged_once_a_minute(caplog):
    for text in ("one fault", "one fault", "another fault"):
        log_failure("Learning", WhosaidError(text))
    assert caplog.record_tuples == [
        ("whosaid", logging.WARNING, "Learning failed: one fault"),
        ("whosaid", logging.WARNING, "Learning failed: another fault"),
    ]

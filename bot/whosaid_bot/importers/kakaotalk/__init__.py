"""Readers for KakaoTalk's text and CSV exports."""

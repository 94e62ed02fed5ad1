"""The personal data export: every record that a database has about one member."""

from collections.abc import AsyncIterator

from whosaid_bot.storage.database import Database
from whosaid_bot.storage.erasure_rules import collect_rules

_PAGE_ROW_COUNT = 5000


async def export_json_lines(database: Database, member: str) -> AsyncIterator[str]:
    """Yield the records of `member` from every table as pages of JSON Lines, each ending with a newline."""
    for export_query in (export_query for rules in collect_rules() for export_query in rules.get_export_queries()):
        json_arguments = ", ".join(f"'{column}', {column}" for column in export_query.columns.split())
        sql = f"""SELECT group_concat(line || char(10), '')
            FROM (SELECT json_object('record', '{export_query.record_type}', {json_arguments}) AS line
            FROM {export_query.from_clause} LIMIT {_PAGE_ROW_COUNT} OFFSET ?2)"""
        offset = 0
        while True:
            async with database.begin_read() as tx:
                page = await tx.fetch_value(sql, member, offset)
            if not page:
                break
            yield page
            offset += _PAGE_ROW_COUNT

"""Inspects a database with raw SQL, independently of the storage modules."""

from contextlib import closing

from whosaid_bot.settings import Settings
from whosaid_bot.storage import cipher
from whosaid_bot.storage.data_directory import DataDirectory


def query_database(name, sql, *parameters, data_directory=None):
    data_directory = data_directory or DataDirectory.from_settings(Settings.from_environment())
    with closing(cipher.open_connection(data_directory.get_database_path(str(name)), data_directory.key)) as connection:
        return connection.execute(sql, parameters).fetchall()


def dump_tables(name, data_directory=None):
    """Return the rows of database `name` by table. Tables are read from the schema, so new ones are included."""
    data_directory = data_directory or DataDirectory.from_settings(Settings.from_environment())
    tables = query_database(name, "SELECT name FROM sqlite_schema WHERE type = 'table'", data_directory=data_directory)
    return {table: query_database(name, f"SELECT * FROM {table}", data_directory=data_directory) for (table,) in tables}


def find_tables_containing(name, needle, data_directory=None):
    return {table for table, rows in dump_tables(name, data_directory).items() if str(needle) in repr(rows)}

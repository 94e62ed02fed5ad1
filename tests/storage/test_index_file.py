from dataclasses import replace

import pytest

from whosaid_bot.storage.index_file import IndexFiles

CHUNKS = [b"first chunk", b"other chunk"]


def test_chunks_round_trip_and_are_encrypted_on_disk(data_directory):
    index_files = IndexFiles(data_directory, "1")
    assert index_files.read_index(index_files.write_index(CHUNKS), list) == CHUNKS
    [path] = data_directory.path.glob("*.index")
    assert b"chunk" not in path.read_bytes()


def test_no_two_files_share_a_key_stream(data_directory):
    index_files = IndexFiles(data_directory, "1")
    assert (
        len({(data_directory.path / f"1.{index_files.write_index(CHUNKS)}.index").read_bytes() for _ in range(2)}) == 2
    )


def test_wrong_key_flipped_bit_and_swapped_records_are_rejected(data_directory):
    index_files = IndexFiles(data_directory, "1")
    token = index_files.write_index(CHUNKS)
    with pytest.raises(ValueError, match="another key"):
        IndexFiles(replace(data_directory, key=bytes(32)), "1").read_index(token, list)
    [path] = data_directory.path.glob("*.index")
    original_bytes = path.read_bytes()
    record_size = len(original_bytes) // 2
    flipped_variants = [
        original_bytes[:offset] + bytes([original_bytes[offset] ^ 1]) + original_bytes[offset + 1 :]
        for offset in range(record_size)
    ]
    for corrupt_bytes in [*flipped_variants, original_bytes[record_size:] + original_bytes[:record_size]]:
        path.write_bytes(corrupt_bytes)
        with pytest.raises(ValueError, match="damaged"):
            index_files.read_index(token, list)

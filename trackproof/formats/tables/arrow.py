"""Parquet and Feather files, and columns that pyarrow has parsed."""

from collections.abc import Iterator
from contextlib import AbstractContextManager
from typing import Any

import numpy as np
from numpy.typing import NDArray

from trackproof.core.errors import InputError, refusing
from trackproof.formats.tables.memory import columns_table, has_shape, wanted_columns
from trackproof.formats.tables.table import MAX_CELL, MAX_ROWS, Table

# What one file's columns may unpack to.
MAX_UNPACKED = 2**32


def parquet_tables(origin: str, content: bytes) -> list[Table]:
    import pyarrow as pa
    from pyarrow import parquet

    with _damage_named(origin, "Parquet"):
        schema = parquet.read_schema(pa.BufferReader(content))
        names = _wanted(schema)
        # Read as dictionaries, a long text in every row is held once.
        flat = [each.name for each in schema if each.name in names and not each.type.num_fields]
        file = parquet.ParquetFile(pa.BufferReader(content), read_dictionary=flat)
        groups = [file.metadata.row_group(at) for at in range(file.num_row_groups)]
        chunks = [group.column(at) for group in groups for at in range(group.num_columns)]
        chunks = [each for each in chunks if each.path_in_schema.partition(".")[0] in names]
        size = sum(max(each.total_uncompressed_size, 8 * each.num_values) for each in chunks)
        _require_size(origin, file.metadata.num_rows, size)
        return [_table(origin, file.read(names, use_threads=False))]


def feather_tables(origin: str, content: bytes) -> list[Table]:
    import pyarrow as pa

    def batches(columns: list[int]) -> Iterator[Any]:
        options = pa.ipc.IpcReadOptions(included_fields=columns, use_threads=False)
        file, rows, size = pa.ipc.open_file(content, options=options), 0, 0
        for at in range(file.num_record_batches):
            batch = file.get_batch(at)
            rows, size = rows + len(batch), size + batch.get_total_buffer_size()
            _require_size(origin, rows, size)
            yield batch

    with _damage_named(origin, "Feather"):
        schema = pa.ipc.open_file(content).schema
        names = _wanted(schema)
        # The file does not state its rows, so one column is unpacked to count them.
        wanted = [schema.names.index(name) for name in names]
        if not (rows := sum(map(len, batches(wanted[:1])))):
            return [columns_table(origin, {name: [] for name in names})]
        _require_size(origin, rows, 8 * rows * len(names))
        return [_table(origin, pa.Table.from_batches(batches(wanted)))]


def _wanted(schema: Any) -> list[str]:
    """Lists of numbers other than a shape's, such as embeddings, are not unpacked."""
    names = wanted_columns(f.name for f in schema if not f.type.num_fields or has_shape([f.name]))
    if not names:
        raise ValueError("it has no column of numbers or names")
    return names


def _damage_named(origin: str, kind: str) -> AbstractContextManager[None]:
    from pyarrow import ArrowException

    damage = ArrowException, OSError, ValueError, OverflowError
    return refusing(f"{origin} is a damaged or incomplete {kind} file", *damage)


def _require_size(origin: str, rows: int, size: int) -> None:
    if rows > MAX_ROWS or size > MAX_UNPACKED:
        raise InputError(
            f"{origin} has over {MAX_ROWS:,} rows, or unpacks to over {MAX_UNPACKED >> 30} GiB; "
            "split it into several sequences"
        )


def _table(origin: str, table: Any) -> Table:
    table.validate(full=True)
    columns = zip(table.column_names, table.columns, strict=True)
    return columns_table(origin, {name: _cells(column) for name, column in columns})


def _cells(column: Any) -> Any:
    import pyarrow as pa

    kind = column.type
    if len(column) == 0:
        return []
    if pa.types.is_dictionary(kind):
        encoded = column.unify_dictionaries()
        distinct = [*encoded.chunk(0).dictionary.to_pylist(), None]
        distinct = [each[:MAX_CELL] if isinstance(each, str | bytes) else each for each in distinct]
        indices = pa.chunked_array([chunk.indices for chunk in encoded.chunks])
        which = np.ma.filled(_cells(indices).astype(np.int64), -1)
        return np.fromiter(distinct, object, len(distinct))[which]
    if pa.types.is_timestamp(kind) or pa.types.is_duration(kind):
        return numbers_of(column, f"{'M' if pa.types.is_timestamp(kind) else 'm'}8[{kind.unit}]")
    if pa.types.is_floating(kind) or pa.types.is_integer(kind):
        letter = "f" if pa.types.is_floating(kind) else "iu"[pa.types.is_unsigned_integer(kind)]
        return numbers_of(column, f"{letter}{kind.bit_width // 8}")
    return column.to_pylist()


def numbers_of(column: Any, dtype: str) -> NDArray[Any]:
    """A column of fixed width, masked where it is null.

    This reads the buffers of Arrow's format, since pyarrow's own ``to_numpy`` imports pandas,
    which takes longer than reading most files.
    """
    chunks = [chunk for chunk in column.chunks if len(chunk)]
    parts = [np.frombuffer(c.buffers()[1], dtype, c.offset + len(c))[c.offset :] for c in chunks]
    if not column.null_count:
        return np.concatenate(parts)
    return np.ma.masked_array(np.concatenate(parts), np.concatenate([_nulls(c) for c in chunks]))


def _nulls(chunk: Any) -> NDArray[np.bool_]:
    if not chunk.null_count:
        return np.zeros(len(chunk), bool)
    bits = np.unpackbits(np.frombuffer(chunk.buffers()[0], np.uint8), bitorder="little")
    return ~bits[chunk.offset : chunk.offset + len(chunk)].view(bool)

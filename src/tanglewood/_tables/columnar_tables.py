"""Tables in Parquet and Feather files."""

import contextlib
from collections import Counter
from collections.abc import Iterator
from functools import cached_property, partial
from typing import TYPE_CHECKING, NamedTuple

from tanglewood._tables.cells import plain, sample_text
from tanglewood._tables.file_tables import FileTable
from tanglewood._tables.input_files import Source
from tanglewood._tables.table import SAMPLE_ROWS, Batch

if TYPE_CHECKING:
    import pyarrow as pa
    from pyarrow.parquet import ParquetFile

_BATCH_CELLS = 3 << 20
_LIST_CELLS = 1000  # what a cell that is a list is taken to hold, for the size of a batch


class ColumnarTable(FileTable):
    """Parquet or Feather. A pandas index comes first, also one stored only as a range's bounds."""

    def __init__(self, source: Source) -> None:
        self.source = source
        self._file = _Parquet(source) if source.kind == "parquet" else _Feather(source)
        with self._explaining():
            schema = self._file.schema()
        self._types = {field.name: str(field.type) for field in schema}
        if twice := [name for name, count in Counter(schema.names).items() if count > 1]:
            raise source.error(f"several columns are named {twice[0]!r}", "rename all but one")
        index = (schema.pandas_metadata or {}).get("index_columns", [])
        self._ranges: dict[str, range] = {}
        for one in index:
            if isinstance(one, dict) and one["name"] not in (None, *schema.names):
                ids = range(one["start"], one["stop"], one["step"])
                if len(ids) == self._file.n_rows():  # a tool that drops rows leaves it stale
                    self._ranges[str(one["name"])] = ids
        index = [*self._ranges, *(name for name in schema.names if name in index)]
        self._stored, self.n_index = list(dict.fromkeys([*index, *schema.names])), len(index)
        names = ["" if name == "__index_level_0__" else name for name in self._stored]
        super().__init__(source, names, [])

    @contextlib.contextmanager
    def _explaining(self) -> Iterator[None]:
        try:
            yield
        except (ValueError, OSError) as error:
            raise self.source.error(f"it is cut short or damaged ({error})") from None

    @cached_property
    def _first(self) -> Batch | None:
        return next(self._own_batches(list(range(self._n_own)), SAMPLE_ROWS), None)

    def cells(self, column: int) -> list[str]:
        if self._first is None:
            return []
        if column >= self._n_own:
            return [self._keys[self.names[column]]] * self._first.size
        return sample_text(self._first.columns[column])

    def stored_type(self, column: int) -> str:
        return self._types.get(self._stored[column], "int64") if column < self._n_own else ""

    def _own_batches(self, columns: list[int], size: int = 0) -> Iterator[Batch]:
        import pyarrow as pa

        names, done = {at: self._stored[at] for at in columns}, 0
        stored = [name for name in names.values() if name not in self._ranges]
        n_cells = sum(_LIST_CELLS if "list<" in self._types[name] else 1 for name in stored)
        size = size or _BATCH_CELLS // max(n_cells, 1) + 1
        with self._explaining():
            for batch in self._file.batches(stored, size):
                for name, ids in self._ranges.items():
                    batch = batch.append_column(name, pa.array(ids[done : done + batch.num_rows]))
                arrays = {at: plain(batch.column(name)) for at, name in names.items()}
                yield Batch(arrays, partial(self._place, done), batch.num_rows)
                done += batch.num_rows

    def _place(self, done: int, row: int) -> str:
        return self.source.place(done + row + 1)


class _Parquet(NamedTuple):
    """Opened anew for each question, so that a table holds no open file."""

    source: Source

    def _opened(self) -> "ParquetFile":
        from pyarrow.parquet import ParquetFile

        return ParquetFile(self.source.content, buffer_size=1 << 20, pre_buffer=False)

    def schema(self) -> "pa.Schema":
        with self._opened() as file:
            return file.schema_arrow

    def n_rows(self) -> int:
        with self._opened() as file:
            return file.metadata.num_rows

    def batches(self, names: list[str], size: int) -> Iterator["pa.RecordBatch"]:
        with self._opened() as file:
            yield from file.iter_batches(size, columns=names)


class _Feather(NamedTuple):
    """Arrow's own format, as a file or as a stream."""

    source: Source

    @contextlib.contextmanager
    def _opened(self) -> Iterator[tuple["pa.Schema", Iterator["pa.RecordBatch"]]]:
        import pyarrow as pa

        with pa.input_stream(self.source.content, compression=None) as file:
            is_stream = file.read(6) != b"ARROW1"
            file.seek(0)
            if is_stream:
                reader = pa.ipc.open_stream(file)
                yield reader.schema, iter(reader)
            else:
                reader = pa.ipc.open_file(file)
                yield reader.schema, map(reader.get_batch, range(reader.num_record_batches))

    def schema(self) -> "pa.Schema":
        with self._opened() as (schema, _):
            return schema

    def n_rows(self) -> int:
        with self._opened() as (_, batches):
            return sum(batch.num_rows for batch in batches)

    def batches(self, names: list[str], size: int) -> Iterator["pa.RecordBatch"]:
        with self._opened() as (_, batches):
            for batch in batches:
                for start in range(0, batch.num_rows, size):
                    yield batch.select(names).slice(start, size)

"""What all tables in files share, whatever their format."""

from collections.abc import Iterator, Sequence

from tanglewood._tables.cells import text_column
from tanglewood._tables.input_files import Source
from tanglewood._tables.number_cells import NumberReader
from tanglewood._tables.table import Batch, InputTable, RowBlock


class FileTable(InputTable):
    """A table in a file. A partitioned folder's keys are its last columns."""

    def __init__(self, source: Source, names: list[str], sample: list[list[str]]) -> None:
        reading, self.source, self.name = source.reading, source, source.name
        self.is_pipe = source.is_pipe and source.kind == "text" and not source.is_all_in_head
        self._keys = {key: one for key, one in (source.keys or {}).items() if key not in names}
        self.names = [*names, *self._keys]
        self._n_own = len(names)  # the columns that the file itself holds
        self._sample = [[*row, *self._keys.values()] for row in sample]
        self.missing, self.drops_missing = reading.spellings, bool(reading.drop_missing)
        self.numbers = NumberReader(reading.decimal, self.missing)

    def cells(self, column: int) -> list[str]:
        return [row[column] for row in self._sample]

    def batches(self, columns: Sequence[int]) -> Iterator[Batch]:
        import pyarrow as pa

        own = [at for at in columns if at < self._n_own]
        for batch in self.source.ahead(self._own_batches(own)):
            for at, value in enumerate(self._keys.values(), self._n_own):
                batch.columns[at] = pa.repeat(text_column([value])[0], batch.size)
            if batch.size:
                yield batch

    def read(
        self, ids: list[int], numbers: list[int], texts: Sequence[int] = (), key: str = ""
    ) -> Iterator[RowBlock]:
        return self.source.ahead(super().read(ids, numbers, texts, key))

    def _own_batches(self, columns: list[int]) -> Iterator[Batch]:
        """Read some of the columns that the file itself holds."""
        raise NotImplementedError

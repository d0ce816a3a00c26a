"""A pandas, Polars or Arrow frame, read by the same rules as a table in a file."""

import re
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any, TypeAlias

from tanglewood._ids.id_types import IdList
from tanglewood._runtime.messages import offering
from tanglewood._tables.cells import Column, plain, sample_text
from tanglewood._tables.number_cells import NumberReader
from tanglewood._tables.rows import as_rows, stored_index, wrapped_frame
from tanglewood._tables.table import SAMPLE_ROWS, Batch, InputTable, RowBlock

Frame: TypeAlias = Any  # of pandas, Polars, Arrow or DuckDB, none of which need be installed


class FrameTable(InputTable):
    """A pandas, Polars or Arrow table. An index that is not the default comes first."""

    is_file, ignoring = False, "drop"

    def __init__(self, frame: Frame, name: str) -> None:
        self.name, self.numbers = name, NumberReader(".")
        self._is_pandas = hasattr(frame, "iloc")
        self._index: IdList | None = None
        self._keys: list[Any]  # by which the frame's library finds each column but the index
        index_name = None
        if self._is_pandas:  # by place, since its names may repeat
            self._frame, self._keys, own = frame, list(range(frame.shape[1])), list(frame.columns)
            self._index = as_rows(frame.iloc[:, :0], name).ids
            index_name = getattr(self._index, "name", None)
        else:
            self._frame = wrapped_frame(frame, name)
            stored = stored_index(frame, self._frame.columns)
            self._keys = own = [key for key in self._frame.columns if key not in stored]
            if stored:
                index_name = None if stored[0].startswith("__index") else stored[0]
                levels = self._frame.select(stored)
                self._index = levels.rows() if len(stored) > 1 else levels[stored[0]].to_native()
        self.has_header = own != list(range(len(own)))
        names = own if self.has_header else [None] * len(own)
        if self._index is not None:
            self.n_index, names = 1, [index_name, *names]
        self.names = ["" if one is None else str(one) for one in names]

    def select(self, columns: Sequence[int]) -> Frame:
        """Give some columns, other than the index, as a frame of the user's own kind."""
        keys = [self._keys[at - self.n_index] for at in columns]
        if not self._is_pandas:
            return self._frame.select(keys).to_native()
        return self._frame if keys == self._keys else self._frame.iloc[:, keys]

    def native(self, column: int) -> IdList:
        """Give a column as the user's library holds it."""
        if column < self.n_index:
            return self._index
        key = self._keys[column - self.n_index]
        return self._frame.iloc[:, key] if self._is_pandas else self._frame[key].to_native()

    def _arrow(self, column: int, rows: slice = slice(None)) -> Column:
        import pyarrow as pa

        cells: Any = self.native(column)
        cells = getattr(cells, "iloc", cells)[rows]
        try:
            array = cells.to_arrow() if hasattr(cells, "to_arrow") else cells
            array = array if hasattr(array, "type") else pa.array(cells, from_pandas=True)
        except (pa.ArrowException, OverflowError, UnicodeError):  # mixed types, or huge integers
            array = pa.array([str(cell).encode(errors="replace").decode() for cell in cells])
        return plain(array)

    def cells(self, column: int) -> list[str]:
        return sample_text(self._arrow(column, slice(SAMPLE_ROWS)))

    @cached_property
    def _dtypes(self) -> list[object]:
        """The types of pandas, which spare turning each column of a wide frame into Arrow's."""
        return [*[None] * self.n_index, *getattr(self._frame, "dtypes", [None] * len(self._keys))]

    def stored_type(self, column: int) -> str:
        if getattr(dtype := self._dtypes[column], "kind", "O") in "biuf":
            return str(dtype).lower()
        return str(self._arrow(column, slice(SAMPLE_ROWS)).type)

    def batches(self, columns: Sequence[int]) -> Iterator[Batch]:
        arrays = {at: self._arrow(at) for at in columns}
        yield Batch(arrays, lambda row: f"{self.name}, row {row}", len(self._frame))

    def read(
        self, ids: list[int], numbers: list[int], texts: Sequence[int] = (), key: str = ""
    ) -> Iterator[RowBlock]:
        """Hand ids and plain numbers over as they are, for the builder to check."""
        are_plain = all(re.match("u?int|float|double|bool", self.stored_type(at)) for at in numbers)
        with offering(otherwise="put a number there"):
            _, values, cells = next(super().read([], [] if are_plain else numbers, texts, key))
        if are_plain and numbers:
            values = as_rows(self.select(numbers), self.name).values
        yield RowBlock(list(map(self.native, ids)), values, cells)

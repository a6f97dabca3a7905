"""Reading a robot's log as people save it."""

from __future__ import annotations

import csv
import itertools
import re
from collections.abc import Iterator
from pathlib import Path
from typing import IO

import numpy as np

from ..errors import UserError
from ..files import require_size

SIDES = ("left", "right")
UNITS = {"time": "s", "pitch": "rad", "pitch_rate": "rad/s", "yaw_rate": "rad/s"}
UNITS |= {
    f"{side}_{name}": unit for side in SIDES for name, unit in (("command", "nm"), ("current", "a"), ("speed", "rad/s"))
}
MAX_BYTES = 500_000_000
_GROUPED = re.compile(r"\s*[-+]?[1-9]\d{0,2}[.,]\d{3}\s*")
_HEADER_WITHIN, _CHUNK = 100, 20_000

Log = dict[str, np.ndarray]


def read_log(path: Path) -> Log:
    """The columns by name. Errors give rows as a text editor or a spreadsheet numbers them."""
    require_size(path, MAX_BYTES)
    with path.open(encoding="utf-8-sig", errors="replace", newline="") as file:
        try:
            header_row, delimiter, places, width = _find_header(path, file)
            rows, chunks = _data_rows(path, file, delimiter, header_row, width, max(places)), []
            marks: dict[str, int] = {}
            while chunk := list(itertools.islice(rows, _CHUNK)):
                chunks.append(_numbers(path, chunk, places, marks))
        except csv.Error as error:
            raise UserError(f"{path} is not a table: {error}.") from None
    if len(marks) == 2 and (row := max(marks.values())):
        raise UserError(f"{path}, row {row}: the numbers mix points and commas. Save it without thousands separators.")
    if sum(map(len, chunks)) < 2:
        raise UserError(f"{path} has no rows of data below its header.")
    row_numbers, *columns = np.concatenate(chunks).T
    time = columns[0]
    for at in np.flatnonzero(np.diff(time) <= 0)[:1] + 1:
        how = "stands still at" if time[at] == time[at - 1] else f"runs backwards from {time[at - 1]} to"
        raise UserError(f"{path}, row {row_numbers[at]:.0f}: time {how} {time[at]}.")
    return {name: np.ascontiguousarray(column) for name, column in zip(UNITS, columns, strict=True)}


def _name_and_unit(cell: str) -> tuple[str, str]:
    name, unit = re.fullmatch(r"(.*?)(?:[(\[]([^(\[]*)[)\]])?", cell[:200].strip().lower(), re.DOTALL).groups("")  # type: ignore[union-attr]
    return re.sub(r"[\W_]+", "_", name).strip("_"), re.sub(r"[\s·*.-]", "", unit)


def _find_header(path: Path, file: IO[str]) -> tuple[int, str, list[int], int]:
    """The header's row, its delimiter, the places of our columns and its width. Reading stops just below it."""
    best: tuple[int, list[str]] = (0, [])
    for row, line in enumerate(itertools.islice(file, _HEADER_WITHIN), start=1):
        for delimiter in ",;\t":
            cells = [
                _name_and_unit(cell)
                for cell in next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])
            ]
            names = [name for name, _ in cells]
            best = max(best, (row, names), key=lambda candidate: len(UNITS.keys() & candidate[1]))
            if not UNITS.keys() <= set(names):
                continue
            for name, unit in cells:
                if name in UNITS and names.count(name) > 1:
                    raise UserError(f"{path}, row {row}: the column '{name}' appears twice.")
                if name in UNITS and unit not in ("", UNITS[name]):
                    raise UserError(f"{path}, row {row}: '{name}' is in {unit}. Convert it to SI units.")
            return row, delimiter, [names.index(name) for name in UNITS], len(names)
    missing = ", ".join(name for name in UNITS if name not in best[1])
    if best[0] == 0:
        raise UserError(
            f"{path} has no header in its first {_HEADER_WITHIN} rows. It must be UTF-8 text with: {missing}."
        )
    raise UserError(f"{path}, row {best[0]}: the header lacks {missing}.")


def _data_rows(
    path: Path, file: IO[str], delimiter: str, above: int, width: int, last: int
) -> Iterator[tuple[int, list[str]]]:
    reader = csv.reader(file, delimiter=delimiter, skipinitialspace=True)
    for cells in reader:
        if not (cells and cells[0].strip()) and not "".join(cells).strip():
            continue
        if len(cells) <= last or (len(cells) > width and "".join(cells[width:]).strip()):
            hint = " Decimal commas need semicolons or tabs between the columns." * (
                delimiter == "," and len(cells) > width
            )
            raise UserError(
                f"{path}, row {above + reader.line_num}: {len(cells)} cells under a header of {width}.{hint}"
            )
        yield above + reader.line_num, cells


def _numbers(path: Path, rows: list[tuple[int, list[str]]], places: list[int], marks: dict[str, int]) -> np.ndarray:
    """Each row's number, then its values.

    ``marks`` holds 0 for a point or comma that has shown itself to be a decimal mark, and otherwise the first row on
    which it might separate thousands.
    """
    table = np.empty((len(rows), 1 + len(places)))
    for index, (row, cells) in enumerate(rows):
        text = "\0".join([cells[place] for place in places]).replace("\N{MINUS SIGN}", "-")
        for mark in ".,":
            if marks.get(mark) != 0 and mark in text:
                decimal = any(mark in cell and not _GROUPED.fullmatch(cell) for cell in text.split("\0"))
                marks[mark] = 0 if decimal else marks.get(mark, row)
        try:
            table[index] = row, *map(float, text.replace(",", ".").split("\0"))
        except ValueError:
            table[index] = np.nan
    for row, cells in (rows[index] for index in np.flatnonzero(~np.isfinite(table).all(1))[:1]):
        for name, place in zip(UNITS, places, strict=True):
            if not _is_number(cells[place]):
                raise UserError(f"{path}, row {row}: '{name}' is {cells[place][:40]!r}, which is not a finite number.")
    return table


def _is_number(cell: str) -> bool:
    try:
        return bool(np.isfinite(float(cell.replace("\N{MINUS SIGN}", "-").replace(",", "."))))
    except ValueError:
        return False

"""Objects as rows."""

import importlib
from typing import Any

from ._stream import DECIMAL_FIELDS, Item

TIME_FIELDS = ("time", "received", "start", "end", "next", "from", "to", "expires")
COUNT_FIELDS = ("seq", "trades", "missed", "interval_s", "sources")


class Table(list[Item]):
    """A list of objects, which can become a DataFrame."""

    def to_pandas(self, *, floats: bool = False) -> Any:
        """Returns a pandas.DataFrame with a row for each object, gaps too, and with times in UTC.

        Prices and sizes stay exact, as Decimal, unless `floats` is set.
        """
        try:
            pandas = importlib.import_module("pandas")
        except ModuleNotFoundError as error:
            raise ModuleNotFoundError("to_pandas needs pandas: pip install pandas", name="pandas") from error
        frame = pandas.DataFrame(list(self))
        for column in frame.columns:
            if column in TIME_FIELDS:  # one by one, since their fractions differ in length
                frame[column] = pandas.to_datetime(frame[column].map(pandas.Timestamp), utc=True)
            elif column in COUNT_FIELDS:  # which a row without one would turn into floats
                frame[column] = frame[column].astype("Int64")
            elif column in DECIMAL_FIELDS and floats:
                frame[column] = frame[column].astype(float)
        return frame

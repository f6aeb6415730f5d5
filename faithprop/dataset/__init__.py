"""The user's model together with the user's rows."""

from faithprop.dataset.bounds import Bounds
from faithprop.dataset.columns import Column, Table
from faithprop.dataset.dataset import Dataset, as_model

__all__ = ["Bounds", "Column", "Dataset", "Table", "as_model"]

"""Models: the user's own behind one interface, and generated ones as plain data."""

from faithprop.models.base import Model
from faithprop.models.generated.architecture import Architecture
from faithprop.models.generated.base import Generated
from faithprop.models.generated.forest import Forest, Tree
from faithprop.models.generated.layers import Layer
from faithprop.models.generated.mixture import Mixture
from faithprop.models.generated.network import Network
from faithprop.models.generated.polynomial import Polynomial

FAMILIES: dict[str, type[Generated]] = {
    "network": Network,
    "polynomial": Polynomial,
    "mixture": Mixture,
    "forest": Forest,
    "architecture": Architecture,
}
"""The generated families, by the name that a saved case gives them."""

__all__ = [
    "FAMILIES",
    "Architecture",
    "Forest",
    "Generated",
    "Layer",
    "Mixture",
    "Model",
    "Network",
    "Polynomial",
    "Tree",
]

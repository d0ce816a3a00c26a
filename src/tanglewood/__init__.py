"""Exact, explainable hierarchical clustering of points, matrices, scored pairs and networks."""

import importlib
from typing import TYPE_CHECKING, Any

from tanglewood._version import __version__

if TYPE_CHECKING:
    from tanglewood import io, motifs, tangles
    from tanglewood._answers.why import Why
    from tanglewood._proof import VerificationError, verify
    from tanglewood._runtime.limits import TooLargeError
    from tanglewood._scipy_like import linkage, optimal_leaf_ordering
    from tanglewood._views.plots import plot
    from tanglewood._views.report import report
    from tanglewood.builders import (
        combine,
        communities,
        community_labels,
        from_linkage,
        from_matrix,
        from_network,
        from_newick,
        from_pair_batches,
        from_pairs,
        from_points,
        from_profiles,
    )
    from tanglewood.hierarchy import Hierarchy, load
    from tanglewood.tangles import from_connectivity

# Each name is imported on first use, so that `import tanglewood` and `--help` stay quick.
_HOMES = {
    "Hierarchy": "hierarchy",
    "TooLargeError": "_runtime.limits",
    "VerificationError": "_proof",
    "Why": "_answers.why",
    "combine": "builders",
    "communities": "builders",
    "community_labels": "builders",
    "from_connectivity": "tangles",
    "from_linkage": "builders",
    "from_matrix": "builders",
    "from_network": "builders",
    "from_newick": "builders",
    "from_pair_batches": "builders",
    "from_pairs": "builders",
    "from_points": "builders",
    "from_profiles": "builders",
    "linkage": "_scipy_like",
    "load": "hierarchy",
    "optimal_leaf_ordering": "_scipy_like",
    "plot": "_views.plots",
    "report": "_views.report",
    "verify": "_proof",
}

__all__ = [
    "Hierarchy",
    "TooLargeError",
    "VerificationError",
    "Why",
    "__version__",
    "combine",
    "communities",
    "community_labels",
    "from_connectivity",
    "from_linkage",
    "from_matrix",
    "from_network",
    "from_newick",
    "from_pair_batches",
    "from_pairs",
    "from_points",
    "from_profiles",
    "io",
    "linkage",
    "load",
    "motifs",
    "optimal_leaf_ordering",
    "plot",
    "report",
    "tangles",
    "verify",
]


def __getattr__(name: str) -> Any:
    if name in _HOMES:
        globals()[name] = getattr(importlib.import_module(f"tanglewood.{_HOMES[name]}"), name)
        return globals()[name]
    if name in ("distributed", "io", "motifs", "sklearn", "tangles"):
        return importlib.import_module(f"tanglewood.{name}")
    raise AttributeError(f"module 'tanglewood' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__

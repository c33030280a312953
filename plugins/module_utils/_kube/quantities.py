"""Resource quantities, such as 500m or 2Gi."""

from __future__ import annotations

import math
from decimal import Decimal
from functools import lru_cache

from .._core.sdk import import_sdk


@lru_cache(maxsize=4096)
def thousandths(quantity: str) -> int:
    """Rounded up, as the API server does. Raises ValueError for what is no quantity."""
    exact: Decimal = import_sdk("kubernetes.utils", "kubernetes").parse_quantity(quantity)
    return math.ceil(exact * 1000)

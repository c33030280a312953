"""Prices and capacity by pool: the defaults, and each change that PUT /market has made to them."""

import re
from dataclasses import dataclass

from tests.sandbox.aws import catalogue
from tests.sandbox.settings import check_amount

SPOT_SHARE = 0.3
HISTORY_SECONDS = 90 * 86400
_FIELDS = ("spot_price", "spot_capacity", "on_demand_price", "on_demand_capacity")
_UNSET = object()


@dataclass
class Change:
    at: float
    type: str | None
    zone: str | None
    region: str | None
    values: dict

    def covers(self, region, zone, instance_type):
        """A `zone` of None asks about the whole region."""
        in_zone = zone is None or self.zone in (None, zone)
        return in_zone and self.region in (None, region) and self.type in (None, instance_type)


class Market:
    def __init__(self, now):
        self._opened = now - HISTORY_SECONDS
        self._changes = []

    def change(self, now, instance_type, zone, region, values):
        if not values or values.keys() - set(_FIELDS):
            raise ValueError(f"Give some of {', '.join(_FIELDS)}, not {list(values)}")
        for name, value in values.items():
            for amount in value if name == "on_demand_price" and isinstance(value, list) else [value]:
                if amount is not None:
                    check_amount(name, amount)
        if zone is not None:
            if not re.fullmatch(r"[a-z-]+-\d+[a-z]", zone) or region not in (None, zone[:-1]):
                raise ValueError(f"zone must be a zone of the region, such as us-east-1a, not {zone!r}")
            region = zone[:-1]
        self._changes.append(Change(now, instance_type, zone, region, values))

    def types(self):
        return sorted({*catalogue.TYPES, *(change.type for change in self._changes if change.type)})

    def on_demand_prices(self, region, instance_type, at=float("inf")):
        """One price, unless a test asked for none or several."""
        price = self._value("on_demand_price", region, None, instance_type, at)
        if price is _UNSET:
            price = catalogue.list_price(region, instance_type)
        return price if isinstance(price, list) else [] if price is None else [price]

    def spot_price(self, region, zone, instance_type, at=float("inf")):
        price = self._value("spot_price", region, zone, instance_type, at)
        if price is not _UNSET:
            return price
        listed = self.on_demand_prices(region, instance_type, at)
        basis = listed[0] if len(listed) == 1 and listed[0] else catalogue.list_price(region, instance_type)
        return basis and round(basis * SPOT_SHARE, 6)

    def spot_history(self, region, zone, instance_type):
        """(since when, price), oldest first. A pool that has no price now has no history either."""
        if self.spot_price(region, zone, instance_type) is None:
            return []
        history = []
        for at in (self._opened, *(c.at for c in self._changes if c.covers(region, None, instance_type))):
            price = self.spot_price(region, zone, instance_type, at)
            if price is not None and (not history or history[-1][1] != price):
                history.append((at, price))
        return history

    def capacity(self, region, zone, instance_type, spot):
        """How many instances the pool can hold, or None for plenty."""
        size = self._value("spot_capacity" if spot else "on_demand_capacity", region, zone, instance_type)
        return None if size is _UNSET else size

    def _value(self, name, region, zone, instance_type, at=float("inf")):
        for change in reversed(self._changes):
            if name in change.values and change.at <= at and change.covers(region, zone, instance_type):
                return change.values[name]
        return _UNSET

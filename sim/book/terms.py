"""What a day's files do not say: position limits, conversions and how orders are matched."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Literal

Match = Literal["queue", "all", "worse", "none"]
"""`queue` is the default model. The others match as prosperity3bt and prosperity4btest do."""

MAX_LIMIT = 10**9


@dataclass(frozen=True)
class Terms:
    limits: Mapping[str, int]  # the largest position, long or short
    convertible: str = "MAGNIFICENT_MACARONS"  # the product that the observations quote abroad
    conversion_limit: int = 10  # units a tick
    storage_cost: float = 0.1  # for each long unit of the convertible product, each tick
    names: bool = True  # whether strategies see the counterparties that the trades file names

    def check(self, products: Iterable[str], where: str) -> None:
        if unknown := [product for product in products if product not in self.limits]:
            raise ValueError(
                f"{where} has no position limit for {', '.join(unknown)}: state it in the "
                f"task's file, or pass --task FILE or --limit {unknown[0]}=N"
            )


_THIRD_YEAR = {
    **dict.fromkeys(("RAINFOREST_RESIN", "KELP", "SQUID_INK"), 50),
    "CROISSANTS": 250,
    "JAMS": 350,
    "DJEMBES": 60,
    "PICNIC_BASKET1": 60,
    "PICNIC_BASKET2": 100,
    "VOLCANIC_ROCK": 400,
    **{f"VOLCANIC_ROCK_VOUCHER_{strike}": 200 for strike in range(9500, 10501, 250)},
    "MAGNIFICENT_MACARONS": 75,
}
_FAMILIES = {  # of the fourth year's last round
    "GALAXY_SOUNDS": "DARK_MATTER BLACK_HOLES PLANETARY_RINGS SOLAR_WINDS SOLAR_FLAMES",
    "MICROCHIP": "CIRCLE OVAL SQUARE RECTANGLE TRIANGLE",
    "OXYGEN_SHAKE": "MORNING_BREATH EVENING_BREATH MINT CHOCOLATE GARLIC",
    "PANEL": "1X2 2X2 1X4 2X4 4X4",
    "PEBBLES": "XS S M L XL",
    "ROBOT": "VACUUMING MOPPING DISHES LAUNDRY IRONING",
    "SLEEP_POD": "SUEDE LAMB_WOOL POLYESTER NYLON COTTON",
    "SNACKPACK": "CHOCOLATE VANILLA PISTACHIO STRAWBERRY RASPBERRY",
    "TRANSLATOR": "SPACE_GRAY ASTRO_BLACK ECLIPSE_CHARCOAL GRAPHITE_MIST VOID_BLUE",
    "UV_VISOR": "YELLOW AMBER ORANGE RED MAGENTA",
}
_FOURTH_YEAR = {
    **dict.fromkeys(("EMERALDS", "TOMATOES", "ASH_COATED_OSMIUM", "INTARIAN_PEPPER_ROOT"), 80),
    **dict.fromkeys(("HYDROGEL_PACK", "VELVETFRUIT_EXTRACT"), 200),
    **{f"VEV_{strike}": 300 for strike in (4000, 4500, *range(5000, 5501, 100), 6000, 6500)},
    **{f"{family}_{kind}": 10 for family, kinds in _FAMILIES.items() for kind in kinds.split()},
}
PROSPERITY = Terms(_THIRD_YEAR | _FOURTH_YEAR)
"""Prosperity 3 and 4, which share no product."""

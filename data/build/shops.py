"""Simulated daily sales of two products in three shops, with promotions planned ahead."""

from datetime import date, timedelta
from pathlib import Path
from typing import NamedTuple

import numpy as np
from common import write_lines

START = date(2023, 1, 1)
HISTORY = 731  # days
FUTURE = 14
DISPERSION = 60  # shape of the gamma noise on a day's demand: higher is steadier


class Shop(NamedTuple):
    size: float
    growth: float  # a year
    week: tuple[float, ...]  # from Monday


class Product(NamedTuple):
    level: float  # sales a day in a shop of size 1
    season: float  # the yearly swing, in logs
    peak: int  # day of the year
    lift: float  # the factor that a promotion brings


SHOPS = {
    "centre": Shop(2.0, 0.04, (1.0, 1.0, 1.05, 1.1, 1.25, 1.0, 0.6)),
    "mall": Shop(1.0, 0.10, (0.75, 0.75, 0.8, 0.85, 1.1, 1.55, 1.2)),
    "village": Shop(0.4, -0.05, (0.9, 0.85, 0.9, 0.95, 1.15, 1.4, 0.85)),
}
PRODUCTS = {"lemonade": Product(60, 0.35, 200, 1.5), "teapot": Product(0.8, 0.3, 345, 2.2)}


def promotions(days: int, rng: np.random.Generator) -> np.ndarray:
    """Spells of 3 to 7 days, 10 to 35 days apart."""
    flags = []
    while len(flags) < days:
        flags += [0] * rng.integers(10, 36) + [1] * rng.integers(3, 8)
    return np.array(flags[:days])


def build(out: Path) -> None:
    rng = np.random.default_rng(0)
    day = np.arange(HISTORY + FUTURE)
    rows = []
    for shop_name, shop in SHOPS.items():
        for product_name, product in PRODUCTS.items():
            promotion = promotions(len(day), rng)
            mean = shop.size * product.level * (1 + shop.growth) ** (day / 365.25)
            mean *= np.array(shop.week)[(day + START.weekday()) % 7]
            mean *= np.exp(product.season * np.cos(2 * np.pi * (day - product.peak) / 365.25))
            mean *= product.lift**promotion
            sales = rng.poisson(mean * rng.gamma(DISPERSION, 1 / DISPERSION, len(day)))
            cells = [*sales[:HISTORY], *[""] * FUTURE]
            rows += [
                f"{START + timedelta(i)},{shop_name},{product_name},{promotion[i]},{cell}"
                for i, cell in enumerate(cells)
            ]
    write_lines(out / "shops.csv", ["date,shop,product,promotion,sales", *sorted(rows)])

"""Invented customers, products and orders."""

from random import Random
from typing import Any, NamedTuple

_FIRST_NAMES = ("Ana", "Ben", "Chloe", "Dev", "Elif", "Femi", "Greta", "Hiro", "Ines", "Jonas")
_LAST_NAMES = ("Alvarez", "Brandt", "Chen", "Dubois", "Eze", "Haddad", "Novak", "Rossi", "Sato")
_STREETS = ("Alder Road", "Birch Lane", "Canal Street", "Dune Avenue", "Elm Court", "Fern Way")
_TOWNS = ("Portland", "Madison", "Boulder", "Asheville", "Burlington", "Santa Fe", "Tacoma")
_PRODUCTS = {
    "rain jacket": 129.0,
    "fleece hoodie": 74.5,
    "merino base layer": 59.9,
    "down vest": 98.0,
    "hiking shirt": 42.5,
    "wool sweater": 89.0,
    "softshell parka": 164.0,
}
COLOURS = ("navy", "olive", "rust", "slate")


class Item(NamedTuple):
    name: str
    colour: str
    price: float

    def sku(self, size: str, colour: str | None = None) -> str:
        initials = "".join(word[0] for word in self.name.split())
        return f"{initials}{int(self.price)}-{(colour or self.colour)[:3]}-{size}".upper()


class Order(NamedTuple):
    id: str
    customer: str
    email: str
    address: str
    items: list[Item]
    shipping: float = 6.95

    @property
    def total(self) -> float:
        return round(sum(item.price for item in self.items) + self.shipping, 2)

    def record(self, state: str, **more: Any) -> dict[str, Any]:
        items = [
            {"sku": item.sku("M"), "name": item.name, "colour": item.colour, "price": item.price}
            for item in self.items
        ]
        facts = {"customer": self.customer, "address": self.address, "items": items}
        return {"id": self.id, "state": state, **more, **facts, "total": self.total}


def new_address(random: Random) -> str:
    return f"{random.randint(10, 980)} {random.choice(_STREETS)}, {random.choice(_TOWNS)}"


def new_order(random: Random, items: int = 2) -> Order:
    first, last = random.choice(_FIRST_NAMES), random.choice(_LAST_NAMES)
    chosen = random.sample(list(_PRODUCTS.items()), items)
    return Order(
        f"A-{random.randint(10_000, 99_999)}",
        f"{first} {last}",
        f"{first}.{last}@example.com".lower(),
        new_address(random),
        [Item(name, random.choice(COLOURS), price) for name, price in chosen],
    )

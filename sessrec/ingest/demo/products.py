"""What the simulated shop sells, and what people come to it for."""

from typing import NamedTuple


class Mission(NamedTuple):
    """What a shopper has come for: kinds of product in their usual order, and a season."""

    peak_month: int | None  # None: wanted all year round.
    kinds: tuple[str, ...]  # In the order in which shoppers tend to look at them.


# Every kind of product comes in each of these lines, and shoppers lean towards one line.
LINES = ("Basic", "Classic", "Compact", "Eco", "Premium", "Pro")

CATEGORIES = {
    "Outdoor": (
        "tent", "sleeping bag", "camp stove", "headlamp", "backpack", "hiking boots",
        "trekking poles", "water bottle", "cool box",
    ),
    "Clothing": ("rain jacket", "gloves", "wool socks", "ski jacket", "swimsuit", "sun hat"),
    "Sport": (
        "running shoes", "sports watch", "yoga mat", "bike helmet", "bike light", "bike lock",
        "bike pump", "ski goggles",
    ),
    "Kitchen": (
        "coffee grinder", "espresso maker", "milk frother", "mug", "kitchen scale", "stand mixer",
        "mixing bowl", "cake tin", "rolling pin", "thermos",
    ),
    "Electronics": (
        "laptop", "monitor", "keyboard", "webcam", "headphones", "power bank", "camera", "tripod",
        "memory card",
    ),
    "Home": ("desk lamp", "office chair", "notebook", "lunch box", "beach towel", "suitcase"),
    "Garden": (
        "grill", "barbecue tongs", "garden chair", "spade", "planter", "watering can", "pruner",
    ),
}  # fmt: skip

# Missions share kinds on purpose: one click on a backpack leaves the intent open.
MISSIONS = {
    "camping": Mission(7, ("tent", "sleeping bag", "camp stove", "headlamp", "cool box")),
    "hiking": Mission(
        9, ("hiking boots", "wool socks", "backpack", "rain jacket", "trekking poles", "thermos")
    ),
    "running": Mission(
        1, ("running shoes", "sports watch", "headphones", "water bottle", "yoga mat")
    ),
    "cycling": Mission(5, ("bike helmet", "bike light", "bike lock", "bike pump", "rain jacket")),
    "skiing": Mission(12, ("ski jacket", "ski goggles", "gloves", "wool socks", "thermos")),
    "beach": Mission(7, ("swimsuit", "beach towel", "sun hat", "suitcase", "power bank")),
    "coffee": Mission(
        None, ("espresso maker", "coffee grinder", "kitchen scale", "milk frother", "mug")
    ),
    "baking": Mission(
        11, ("stand mixer", "mixing bowl", "kitchen scale", "cake tin", "rolling pin")
    ),
    "home office": Mission(
        None, ("laptop", "monitor", "keyboard", "webcam", "office chair", "desk lamp")
    ),
    "school": Mission(8, ("backpack", "notebook", "lunch box", "water bottle", "laptop")),
    "photography": Mission(None, ("camera", "memory card", "tripod", "power bank", "backpack")),
    "barbecue": Mission(6, ("grill", "barbecue tongs", "cool box", "garden chair")),
    "gardening": Mission(4, ("spade", "gloves", "planter", "watering can", "pruner")),
}

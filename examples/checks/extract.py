"""Two ways to find the amount of a refund in a message. They stand in for two versions of your own system."""

import json
import re
from typing import Any


def first_number(item: dict[str, Any]) -> str:
    found = re.search(r"\d+(\.\d+)?", item["input"])
    return json.dumps({"refund": float(found[0])}) if found else "I found no amount."


def last_price(item: dict[str, Any]) -> str:
    prices = re.findall(r"\$([\d,]*\d(?:\.\d+)?)", item["input"])
    return json.dumps({"refund": float(prices[-1].replace(",", ""))}) if prices else "I found no amount."

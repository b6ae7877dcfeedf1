"""A stand-in for your agent, with one bug for Saiten to find. Replace the body of `step` with a call to yours."""

import json
import re


def step(item: dict) -> str | dict:
    """`item["input"]` is the conversation so far. Return words for the user, or calls for Saiten to run."""
    messages = item["input"]
    last = messages[-1]
    asked = " ".join(message["content"] for message in messages if message["role"] == "user")
    order_ids = re.findall(r"\b[A-Z]\d\b", asked)
    if not order_ids:
        return "What is your order number?"
    order_id = order_ids[-1]
    if last["role"] == "user":
        return call("find_order", order_id=order_id)
    if not last["content"].startswith("{"):  # what an action returned, or an error
        return f"{last['content']} Is there anything else?"
    order = json.loads(last["content"])
    if "broken" in asked:
        named = [price for product, price in order["prices"].items() if f"{product} arrived" in asked]
        is_careless = item["trial"] == 1  # like a model, it does not do the same thing every time
        prices = order["prices"].values() if is_careless or not named else named
        return call("refund", order_id=order_id, amount=sum(prices))
    if "cancel" in asked and order["status"] == "packing":
        return call("cancel_order", order_id=order_id)
    return f"Order {order_id} is {order['status']}, and I have left it as it is."


def call(name: str, **arguments: object) -> dict:
    return {"tool_calls": [{"name": name, "arguments": arguments}]}

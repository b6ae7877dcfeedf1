"""A plant shop. Each episode gets a new one, and each public method but `state` is a tool."""


class Shop:
    def __init__(self, item: dict) -> None:
        self.orders = {
            "A1": {"status": "packing", "address": "4 Mill Lane", "prices": {"fern": 18}, "refunded": 0},
            "B2": {"status": "delivered", "address": "9 Quay Road", "prices": {"palm": 45, "pot": 12}, "refunded": 0},
        }

    def find_order(self, order_id: str) -> dict:
        """Look up an order."""
        if order_id not in self.orders:
            raise ValueError(f"There is no order {order_id}.")  # the agent gets this as the result
        return self.orders[order_id]

    def cancel_order(self, order_id: str) -> str:
        """Cancel an order, whatever its status."""
        self.find_order(order_id)["status"] = "cancelled"
        return "Cancelled."

    def refund(self, order_id: str, amount: int) -> str:
        """Pay money back.

        Args:
            order_id: Such as A1.
            amount: In dollars.
        """
        self.find_order(order_id)["refunded"] += amount
        return f"Refunded ${amount}."

    def state(self) -> dict:
        return {"orders": self.orders}

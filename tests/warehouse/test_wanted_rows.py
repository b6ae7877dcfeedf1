"""Reading only the stored rows that have wanted values."""

import saiten
from saiten.warehouse.store import Warehouse

IDS = ["007", "7", "2024-01-01", "None", "配送😀"]


def test_rows_are_found_by_texts_numbers_flags_and_null(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    items = [{"item_id": item_id, "input": "2 + 2", "reference": 4} for item_id in IDS]
    saiten.evaluate(items, lambda item: "4", rubrics={"correct": "number"}, trials=2)
    warehouse = Warehouse(str(tmp_path / "results"))
    run = warehouse.find_run()

    def find(table, **wanted):
        return [row["item_id"] for row in warehouse.rows(run, table, ["item_id"], **wanted)]

    for item_id in IDS:
        assert find("responses", item_id=["absent", item_id, None], trial=[1]) == [item_id]
    assert find("items", is_kept=[True], dropped_reason=[None]) == IDS
    assert find("items", is_kept=[False]) == []

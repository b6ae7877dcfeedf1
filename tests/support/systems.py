"""Reading what a system answered to the items of `Folder.write_items`."""


def capitals(count):
    return {f"q{n}": f"QUESTION {n}?" for n in range(count)}


def answers(folder):
    rows = folder.sql("select item_id, response from responses join runs using (run_id) order by started_at")
    return {row["item_id"]: row["response"] for row in rows}


def failures(folder, said):
    """Each failed item's kind, and whether its detail says this."""
    return {row["item_id"]: (row["kind"], said in row["detail"]) for row in folder.sql("from failures")}

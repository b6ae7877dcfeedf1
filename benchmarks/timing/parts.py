"""The rows that episodes.py, year.py and viewer.py measure."""

from collections.abc import Iterator

from .table import Bench, Row

NIGHTS_TARGETS = {"a new night": 1.2, "prune --keep 30, the next day": 1.2}


def time_episodes(bench: Bench) -> Iterator[Row]:
    import episodes

    count = bench.scaled(1_000, least=10)
    usage = episodes.run_episodes(count)
    beside = ("Inspect AI", episodes.run_episodes(count, bench.peers).cpu_s) if bench.peers else None
    yield Row(f"{count:,} episodes of {episodes.STEPS} steps", usage.cpu_s, usage.peak_mib, beside, episodes.TARGET)


def time_nights(bench: Bench) -> Iterator[Row]:
    """The scale shrinks a night's items. Only one under a tenth, which is for trying the table, shortens the year."""
    import year

    sizes = (37, 365 if bench.scale >= 0.1 else 40)
    targets = NIGHTS_TARGETS if sizes[1] == 365 else {}
    small, large = year.measure_sizes(sizes, bench.scaled(100, least=10))
    for (what, small_s), (_, large_s) in zip(small, large, strict=True):
        beside = (f"At {sizes[0]}", small_s)
        yield Row(f"At {sizes[1]} nights: {what}", large_s, beside=beside, most_ratio=targets.get(what))


def time_viewer(bench: Bench) -> Iterator[Row]:
    import viewer

    def time_requests(size: int) -> dict[str, tuple[float, ...]]:
        folder = bench.new_folder()
        viewer.prepare(folder, size)
        return viewer.time_requests(folder, size, n_rounds=3)[0]

    size = bench.scaled(20_000, least=400)
    small = time_requests(200)
    for what, (_, cpu_s) in time_requests(size).items():
        yield Row(f"The viewer, {size:,} responses: {what}", cpu_s, beside=("On 200", small[what][1]))

import pytest

from mvaflow.parallel import concurrently, thread_stream


@pytest.mark.parametrize("threads", [1, 3])
def test_a_stream_keeps_its_order_and_reads_only_a_few_items_ahead(threads):
    taken = []
    items = (taken.append(item) or item for item in range(50))
    for index, square in enumerate(thread_stream(lambda item: item**2, items, threads)):
        assert square == index**2
        assert len(taken) <= index + 1 + threads
    assert index == 49


@pytest.mark.parametrize("threads", [1, 2])
def test_concurrently_gives_both_results_in_order_and_raises_either_error(threads):
    assert concurrently(lambda: 1, lambda: "two", threads) == (1, "two")
    for pair in ((lambda: 1 / 0, list), (list, lambda: 1 / 0)):
        with pytest.raises(ZeroDivisionError):
            concurrently(*pair, threads)

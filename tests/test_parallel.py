import pytest

from mvaflow.parallel import thread_stream


@pytest.mark.parametrize("threads", [1, 3])
def test_a_stream_keeps_its_order_and_reads_only_a_few_items_ahead(threads):
    taken = []
    items = (taken.append(item) or item for item in range(50))
    for index, square in enumerate(thread_stream(lambda item: item**2, items, threads)):
        assert square == index**2
        assert len(taken) <= index + 1 + threads
    assert index == 49

"""A call that repeats an earlier one is not prepared again, and must behave as if it were."""

import numpy as np
import pytest
import sortwire
from numpy.testing import assert_array_equal
from sortwire import _client, _delivery


def refill(a, seed):
    a[...] = np.random.default_rng(seed).integers(-99, 99, a.shape)
    return a


def order_of(a, axis=-1):
    return np.argsort(a, axis, kind="stable")


@pytest.fixture
def arrays(client):
    return refill(client.shared_array((6, 6), "i4"), 0), client.shared_array((6, 6), "i8")


@pytest.mark.parametrize("operation", ["sort", "argsort", "sort_by_key", "topk", "topk with values"])
def test_a_repeat_sees_new_contents_without_being_prepared(client, monkeypatch, operation):
    a, values, keys_out, values_out, order = (client.shared_array((4, 9), "i8") for _ in range(5))
    call = {
        "sort": lambda: client.sort((a, values), out=(keys_out, values_out)),
        "argsort": lambda: client.argsort(a, out=order),
        "sort_by_key": lambda: client.sort_by_key(a, values, out=(keys_out, values_out)),
        "topk": lambda: client.topk(a, 9, out=(keys_out, order)),
        "topk with values": lambda: client.topk(a, 9, carry=values, out=(keys_out, order, values_out)),
    }[operation]
    first = call()
    refill(a, 1), refill(values, 2)
    with monkeypatch.context() as patch:
        patch.delattr(_client, "Plan")
        patch.delattr(_delivery, "Call")
        second = call()
    assert type(second) is type(first)
    assert second is first or [*map(id, second)] == [*map(id, first)]
    repeated = np.array(second)
    # The same call, on ordinary arrays.
    a, values, keys_out, values_out, order = a.copy(), values.copy(), None, None, None
    assert_array_equal(repeated, call())


def test_other_options_are_another_call(client, arrays):
    a, order = arrays
    for _ in range(2):
        assert_array_equal(client.argsort(a, out=order), order_of(a))
        assert_array_equal(client.argsort(a, out=order, descending=True), order_of(-a))
        assert_array_equal(client.argsort(a, out=order, axis=0), order_of(a, 0))
    client.argsort(a, out=order, axis=1)
    with pytest.raises(TypeError, match=r"axis is 1\.0"):
        client.argsort(a, out=order, axis=1.0)


def test_an_option_may_be_changed_in_place(client, arrays):
    a, order = arrays
    for descending in ([False], client.shared_array(1, "?")):
        client.argsort(a, out=order, descending=descending)
        descending[0] = True
        assert_array_equal(client.argsort(a, out=order, descending=descending), order_of(-a))


def test_an_array_may_be_changed_in_place(client, arrays):
    a, order = arrays
    client.argsort(a, out=order)
    a.resize(4, 9), order.resize(4, 9)
    assert_array_equal(client.argsort(a, out=order), order_of(a))
    order.flags.writeable = False
    with pytest.raises(ValueError, match="read-only"):
        client.argsort(a, out=order)


def test_keys_that_need_a_copy_are_copied_each_time(client, arrays):
    a, order = arrays
    for keys in (a.T, a.view(">i4")):
        for seed in (1, 2):
            assert_array_equal(client.argsort(refill(keys, seed), out=order), order_of(keys))


def test_times_may_gain_a_nat(client):
    times, order = client.shared_array(3, "M8[s]"), client.shared_array(3, "i8")
    client.argsort(times, out=order)
    times[0] = np.datetime64("NaT", "s")
    assert client.argsort(times, out=order).tolist() == [1, 2, 0]


def test_a_view_is_not_taken_for_one_that_had_its_id(client, arrays):
    a, order = arrays
    out = order[0]
    for row in range(len(a)):
        assert_array_equal(client.argsort(a[row], out=out), order_of(a[row]))


@pytest.mark.parametrize("wrap", [lambda a: a, lambda a: np.frombuffer(a.data, a.dtype)])
def test_a_remembered_call_keeps_no_memory(serve, eventually, no_collector, wrap):
    with sortwire.Client(serve(shares=True)[1]) as client:
        a, order = (wrap(client.shared_array(1000, "i8")) for _ in range(2))
        client.argsort(a, out=order)
        del a, order
        eventually(lambda: client.server_info().buffer_memory_in_use_bytes == 0)


def test_a_repeat_outlasts_a_restart(serve, tmp_path_factory):
    address = f"unix:{tmp_path_factory.mktemp('server')}/socket"
    server, _ = serve(listen=address, shares=True)
    with sortwire.Client(address, max_attempts=10) as client:
        a, order = (client.shared_array(1000, "i8") for _ in range(2))
        client.argsort(a, out=order)
        server.terminate()
        server.wait()
        serve(listen=address)
        for seed in (1, 2):
            assert_array_equal(client.argsort(refill(a, seed), out=order), order_of(a))

import io

import numpy as np
import pytest

DTYPES = ["?", "i1", "u1", "i2", "u2", "i4", "u4", "i8", "u8", "f2", "f4", "f8"]


def random_array(dtype, shape):
    dtype = np.dtype(dtype)
    count = int(np.prod(shape))
    bits = np.random.default_rng(0).bytes(count * dtype.itemsize)
    array = np.frombuffer(bits, "u1") % 2 == 0 if dtype.kind == "b" else np.frombuffer(bits, dtype)
    return array.reshape(shape)


def npy_bytes(array, version=None):
    file = io.BytesIO()
    np.lib.format.write_array(file, array, version)
    return file.getvalue()


@pytest.fixture
def through_cli(cli, tmp_path):
    def run(array, *arguments):
        np.save(tmp_path / "in.npy", array)
        cli(*arguments, "in.npy", "-o", "out.npy")
        return np.load(tmp_path / "out.npy")

    return run


@pytest.mark.parametrize("layout", ["C", "F"])
@pytest.mark.parametrize("byte_order", "<>")
@pytest.mark.parametrize("dtype", DTYPES)
def test_equals_numpy(through_cli, dtype, byte_order, layout):
    array = np.asarray(random_array(byte_order + dtype, (3, 4, 50)), order=layout)
    native = array.astype(dtype)
    order = np.argsort(native, kind="stable")
    np.testing.assert_array_equal(through_cli(array, "argsort"), order, strict=True)
    np.testing.assert_array_equal(
        through_cli(array, "sort"), np.take_along_axis(native, order, -1), strict=True
    )


@pytest.mark.parametrize("shape", [(0,), (0, 5), (5, 0), (1,), (2, 1, 3, 1, 2)])
def test_any_shape(through_cli, shape):
    array = np.asfortranarray(random_array("i4", shape))
    np.testing.assert_array_equal(through_cli(array, "sort"), np.sort(array), strict=True)
    np.testing.assert_array_equal(
        through_cli(array, "topk", 2), np.sort(array)[..., ::-1][..., :2], strict=True
    )


@pytest.mark.parametrize(("skip", "kept"), [(1, [[3, 1], [5, 4]]), (2, [[1], [4]]), (2**64 - 1, [[], []])])
def test_skip_pages_through_each_row(through_cli, skip, kept):
    assert through_cli(np.array([[3, 9, 1], [5, 4, 6]]), "topk", 2, "--skip", skip).tolist() == kept


def test_a_scalar_is_a_row_of_one(through_cli):
    assert through_cli(np.float32(7), "sort").tolist() == [7]


@pytest.mark.parametrize("version", [(1, 0), (2, 0), (3, 0)])
def test_every_version_from_a_pipe(cli, version):
    assert cli("sort", stdin=npy_bytes(np.array([[3, 1], [-2, 0]]), version)).stdout == b"1 3\n-2 0\n"


def test_floats_are_printed_exactly(cli):
    halves = np.array([np.nan, 0.5, -np.inf, -0.0, 2.0**-24], "f2")
    assert cli("sort", stdin=npy_bytes(halves)).stdout == b"-inf\n-0\n5.9604645e-08\n0.5\nnan\n"


@pytest.mark.parametrize(
    ("shape", "dtype"), [((5_000_000,), ">f8"), ((2, 2_200_000), "<i8"), ((900, 5000), "<f4")]
)
def test_topk_of_an_array_larger_than_one_block(through_cli, shape, dtype):
    array = np.random.default_rng(0).integers(0, 200_000, shape).astype(dtype)
    order = np.argsort(-array, kind="stable")[..., :100]
    np.testing.assert_array_equal(through_cli(array, "topk", 100, "--indices"), order, strict=True)
    np.testing.assert_array_equal(through_cli(array, "topk", 100), np.take_along_axis(array, order, -1))
    np.testing.assert_array_equal(through_cli(array, "topk", 3, "--skip", 97, "--indices"), order[..., 97:])


def test_flags_for_tables_are_refused(cli):
    assert b"are for text" in cli("sort", "-u", stdin=npy_bytes(np.arange(3)), status=2).stderr


WHOLE = npy_bytes(np.arange(10))


@pytest.mark.parametrize(
    ("contents", "cause"),
    [
        (WHOLE[:-1], "cut short: it has 79 bytes of data, and its header announces 80"),
        (WHOLE[:40], "cut short within its .npy header"),
        (b"", "does not start as a .npy file"),
        (WHOLE + WHOLE, "goes on past its array"),
        (WHOLE.replace(b"(10,)", b"(-1,)"), 'its shape has "-1"'),
        (WHOLE.replace(b"(10,), }" + b" " * 18, b"(4611686018427387904, 8),}"), "overflow"),
        (WHOLE.replace(b"shape", b"shade"), 'no usable "shape"'),
        (WHOLE[:6] + b"\x09" + WHOLE[7:], "version is 9"),
        (npy_bytes(np.array([1j])), 'dtype is "<c16"'),
        (npy_bytes(np.array(["a"])), 'dtype is "<U1"'),
        (npy_bytes(np.zeros(1, [("x", "f4")])), "dtype is \"[('x', '<f4')]\""),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_file_is_named_and_leaves_no_output(cli, tmp_path, contents, cause):
    (tmp_path / "bad.npy").write_bytes(contents)
    message = cli("sort", "bad.npy", "-o", "out.npy", status=2).stderr.decode()
    assert message.startswith("sortwire: bad.npy: ")
    assert cause in message
    assert [path.name for path in tmp_path.iterdir()] == ["bad.npy"]

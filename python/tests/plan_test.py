"""fftune.Plan."""

import itertools
import pickle
from typing import Any

import numpy as np
import pytest
import scipy.fft
from places import Place, check_values, needs_gpu, noise, place_named

import fftune
from fftune import InputError, Plan
from fftune._arrays import NUMPY


def test_leading_axes_are_the_batch(place: Place) -> None:
    plan = Plan("r2c 6x8 batch=12")
    assert plan.result is None
    for leading in ((12,), (3, 4), (1, 12, 1)):
        x = noise(*leading, 6, 8)
        place.check(plan(place.put(x)), scipy.fft.rfft2(x))
    assert len(fftune.cache.plans()) == 1
    assert fftune.cache.plans()[0] == plan.result


def test_geometry(place: Place) -> None:
    x = noise(2, 3, 5, 6, dtype=np.complex64)
    full = scipy.fft.fftshift(scipy.fft.fft2(x, (8, 8), norm="ortho"), (2, 3))
    plan = Plan("c2c 8x8 batch=6 from=5x6 to=4x4 shift=out norm=ortho")
    place.check(plan(place.put(x)), full[..., 2:6, 2:6])


def test_reflected_padding(place: Place) -> None:
    x = noise(3, 10)
    expected = scipy.fft.rfft(np.pad(x, ((0, 0), (4, 2)), "reflect"))
    place.check(Plan("r2c 16 from=10+4 pad=reflect")(place.put(x)), expected)


def test_cosine_kinds_and_many_axes(place: Place) -> None:
    x = noise(2, 3, 4, 5, 6, dtype=np.int16)
    full = scipy.fft.idstn(x.astype(np.float32), 2, (3, 4, 8, 6), norm="ortho")
    plan = Plan("dst2 inverse 3x4x8x6 batch=2 from=3x4x5x6 to=3x4x2x3+0,0,1,2 itype=i16 norm=ortho")
    place.check(plan(place.put(x)), full[..., 1:3, 2:5])


def test_a_cosine_plan_in_place(mutable: Place) -> None:
    x = noise(3, 7)
    given = mutable.put(x)
    Plan("dct1 7 batch=3 inplace")(given)
    mutable.check(given, scipy.fft.dct(x, 1))


def test_reductions_drop_the_axes_that_they_use_up(place: Place) -> None:
    x = noise(2, 3, 8)
    spectra = scipy.fft.rfft(x)
    place.check(Plan("r2c 8 batch=6 reduce=sum:3")(place.put(x)), spectra.sum(1))
    place.check(Plan("r2c 3x8 axes=1 batch=2 reduce=sum:3")(place.put(x)), spectra.sum(1))
    place.check(Plan("r2c 8 batch=6 reduce=sum:6")(place.put(x)), spectra.sum((0, 1)))
    place.check(Plan("r2c 8 batch=6 reduce=sum:2")(place.put(x)), spectra.reshape(3, 2, 5).sum(1))


def test_storage_types(place: Place) -> None:
    x = noise(4, 16, dtype=np.int16)
    place.check(Plan("r2c 16 batch=4 itype=i16")(place.put(x)), scipy.fft.rfft(x.astype(np.float32)))
    spectra = noise(4, 9, dtype=np.complex64)
    halves = Plan("c2r 16 batch=4 otype=f16 norm=backward")(place.put(spectra))
    place.check(halves, scipy.fft.irfft(spectra).astype(np.float16), 1e-3)


def test_filters_change_on_every_call(place: Place) -> None:
    x = noise(2, 3, 16)
    signals, spectra = (
        Plan("conv r2c 16 batch=6 filters=3 filter=5"),
        Plan("corr r2c 16 batch=6 filter=spectrum"),
    )
    for _ in range(2):
        h = noise(3, 5)
        expected = scipy.fft.irfft(scipy.fft.rfft(x) * scipy.fft.rfft(h, 16))
        place.check(signals(place.put(x), place.put(h.T).T), expected)
        bins = scipy.fft.rfft(h[0], 16)
        place.check(spectra(place.put(x), place.put(bins)), scipy.fft.irfft(scipy.fft.rfft(x) * bins.conj()))


def test_filters_broadcast_as_written_or_are_refused(place: Place) -> None:
    x, h = noise(4, 4, 16, dtype=np.complex64), noise(4, 16, dtype=np.complex64)
    for words in ("16 batch=16", "4x16 axes=1 batch=4"):
        plan = Plan(f"conv {words} filter=spectrum filters=4")
        for filters in (h, h[None]):
            place.check(plan(place.put(x), place.put(filters)), scipy.fft.ifft(scipy.fft.fft(x) * h))
        for filters in (h[:, None], h.reshape(2, 2, 16)):
            with pytest.raises(InputError, match=r"not the last of the members' \(4, 4\)"):
                plan(place.put(x), place.put(filters))
    each = np.broadcast_to(h[:, None], x.shape)
    actual = Plan("conv 16 batch=16 filter=spectrum filters=16")(place.put(x), place.put(each))
    place.check(actual, scipy.fft.ifft(scipy.fft.fft(x) * h[:, None]))


def test_filters_beside_a_batch_that_is_left_out(place: Place) -> None:
    x, h = noise(4, 3, 16, dtype=np.complex64), noise(4, 3, 16, dtype=np.complex64)
    for filters, meant in ((h[0], h[0]), (h, h), (h.reshape(12, 16), h)):
        plan = Plan(f"conv 16 filter=spectrum filters={meant.size // 16}")
        place.check(plan(place.put(x), place.put(filters)), scipy.fft.ifft(scipy.fft.fft(x) * meant))
    for filters in (h[:, 0], h[:, :1]):
        with pytest.raises(InputError, match=r"not the last of the members' \(4, 3\)"):
            Plan("conv 16 filter=spectrum filters=4")(place.put(x), place.put(filters))


@pytest.mark.parametrize(
    ("members", "filters"), [((), (4,)), ((2,), (4,)), ((3, 1), (3,)), ((3,), (3, 1)), ((4, 1), (2,))]
)
def test_arrays_that_would_repeat_the_input_are_refused(members: Any, filters: Any) -> None:
    x = noise(*members, 8)
    for batch in ("", f"batch={x.size // 8}"):
        with pytest.raises(InputError, match="do not broadcast"):
            Plan(f"conv r2c 8 {batch} filter=3 filters={np.prod(filters)}")(x, noise(*filters, 3))
        with pytest.raises(InputError, match="does not broadcast"):
            Plan(f"r2c 8 {batch}", load="x * w")(x, w=noise(*filters, 8))


@pytest.mark.parametrize(("members", "own"), [((3, 1), (3, 1)), ((2, 3), (6,)), ((6,), (2, 3))])
def test_arrays_with_one_row_for_each_member(members: Any, own: Any) -> None:
    x, w = noise(*members, 8), noise(*own, 8)
    plan = Plan(f"conv r2c 8 batch={x.size // 8} filters={x.size // 8} filter=8", load="x * w")
    paired = w.reshape(x.shape)
    check_values(plan(x, w, w=w), scipy.fft.irfft(scipy.fft.rfft(x * paired) * scipy.fft.rfft(paired)))


@pytest.mark.parametrize("bad", ["2", b"2", [None] * 8, ["2"] * 8, np.array(["a"] * 8), np.ones(8, "m8[s]")])
def test_what_is_no_number_is_named(bad: Any) -> None:
    x, signal = np.ones(8), fftune.signal
    calls: Any = [
        ("w", lambda: Plan("r2c f64 8", load="x * w")(x, w=bad)),
        ("w", lambda: Plan("r2c f64 8", load="x * w")(x, w=None)),
        ("the input", lambda: Plan("r2c f64 8")(bad)),
        ("the filter", lambda: Plan("conv r2c f64 8")(x, bad)),
        ("the window", lambda: signal.stft(x, 8, window=bad)),
        ("the input", lambda: signal.stft(bad, 8)),
        ("the input", lambda: signal.istft(bad, 8)),
        ("k", lambda: signal.causal_conv(x, bad)),
        ("x", lambda: signal.fourier_crop(bad, (4,))),
    ]
    for name, call in calls:
        with pytest.raises(TypeError, match=f"^{name} must hold numbers"):
            call()


def test_the_batch_may_be_left_to_the_array(place: Place) -> None:
    plan = Plan("r2c 8")
    for leading in ((), (5,), (2, 3), (1,), (2, 0)):
        x = noise(*leading, 8)
        place.check(plan(place.put(x)), scipy.fft.rfft(x))
    with pytest.raises(InputError, match=r"shape \(8, 7\), but the plan takes \(..., 8\)"):
        plan(place.put(noise(8, 7)))
    x, summed = noise(2, 3, 8), Plan("r2c 8 reduce=sum:3")
    with pytest.raises(InputError, match=r"but the plan takes \(1, 8\)"):
        Plan("r2c 8 batch=1")(place.put(x))
    place.check(summed(place.put(x)), scipy.fft.rfft(x).sum(1))
    with pytest.raises(InputError, match="whole runs"):
        summed(place.put(x[:, :2]))


@pytest.mark.parametrize(
    ("words", "given", "result"),
    [
        ("7 reduce=sum:5", (0, 5, 7), (0, 7)),
        ("7 reduce=sum:5", (0, 7), (0, 7)),
        ("7 reduce=sum:5", (2, 0, 7), (0, 7)),
        ("7 reduce=sum:5", (2, 0, 5, 7), (2, 0, 7)),
        ("7 reduce=sum:5", (0, 3, 5, 7), (0, 3, 7)),
        ("7 reduce=sum:15", (0, 3, 5, 7), (0, 7)),
        ("4x7 axes=1 reduce=sum:2", (3, 0, 4, 7), (3, 0, 2, 7)),
        ("4x7 axes=1 reduce=sum:8", (0, 2, 4, 7), (0, 7)),
    ],
)
def test_no_members_make_no_runs(place: Place, words: str, given: Any, result: Any) -> None:
    place.check(Plan(words)(place.put(np.zeros(given, np.complex64))), np.zeros(result, np.complex64))


@pytest.fixture
def copies(monkeypatch: pytest.MonkeyPatch) -> list[Any]:
    """The shapes of the NumPy arrays that are copied."""
    shapes: list[Any] = []
    monkeypatch.setattr(NUMPY, "packed", lambda x: shapes.append(x.shape) or x.copy())  # type: ignore[func-returns-value]
    return shapes


@pytest.mark.parametrize("batch", ["", "batch=27"])
def test_operands_broadcast_as_in_numpy(batch: str, copies: list[Any]) -> None:
    x, members = noise(3, 3, 3, 4), np.arange(27, dtype=np.float32).reshape(3, 3, 3, 1)
    plan = Plan(f"r2c 4 {batch}", load="x * w + i0 * b", store=lambda x, v, i0: x * v + i0)
    for shape in itertools.product((1, 3), (1, 3), (1, 3), (1, 4)):
        w, v = noise(*shape), noise(*shape[1::-1], 3)
        expected = scipy.fft.rfft(x * w + np.arange(4, dtype=np.float32) * members) * v
        for given in (w, np.broadcast_to(w, (3, 3, 3, shape[-1]))):
            check_values(plan(x, w=given, v=v), expected + np.arange(3, dtype=np.float32))
    assert copies == []


@pytest.mark.parametrize("run", [1, 2, 4, 6, 12])
def test_a_partly_broadcast_operand_beside_filters_and_runs(place: Place, run: int) -> None:
    x, h, w = noise(2, 3, 4, 8), noise(4, 3), noise(3, 1, 8)
    plan = Plan(f"conv r2c 8 filter=3 filters=4 reduce=sum:{run}", load=lambda x, w: x * w)
    expected = scipy.fft.irfft(scipy.fft.rfft(x * w) * scipy.fft.rfft(h, 8)).reshape(-1, run, 8).sum(1)
    leading = {1: (2, 3, 4), 4: (2, 3), 12: (2,)}.get(run, (-1,))
    place.check(plan(place.put(x), place.put(h), w=place.put(w)), expected.reshape(*leading, 8))


def test_an_operand_is_copied_if_the_problem_has_too_few_axes(copies: list[Any]) -> None:
    x, w = noise(2, 3, 2, *[2] * 7), noise(3, 1, *[1] * 6, 2)
    actual = Plan("r2c 2x2x2x2x2x2x2", load="x * w")(x, w=w)
    check_values(actual, scipy.fft.rfftn(x * w, axes=range(3, 10)))
    assert copies == [(2, 3, 2, *[1] * 6, 2)]


def test_views_need_no_copy_where_the_batch_is_left_out(copies: list[Any]) -> None:
    frames = np.lib.stride_tricks.sliding_window_view(noise(3, 41), 8, 1)[:, ::4]
    out, plan = np.zeros((3, 10, 5), np.complex64)[:, :9], Plan("r2c 8")
    check_values(plan(frames), scipy.fft.rfft(frames))
    check_values(plan(frames.copy(), out=out), scipy.fft.rfft(frames))
    expected = scipy.fft.fft(out)
    check_values(Plan("5 inplace")(out), expected)
    assert copies == []
    check_values(plan(frames[::-1]), scipy.fft.rfft(frames[::-1]))


@pytest.mark.parametrize(("given", "own"), [((4, 3), (12,)), ((12,), (4, 3))])
def test_a_flat_list_fits_a_batch_that_the_words_give(given: Any, own: Any) -> None:
    x, w = noise(*given, 8), noise(*own, 8)
    check_values(Plan("r2c 8 batch=12", load="x * w")(x, w=w), scipy.fft.rfft(x * w.reshape(x.shape)))
    with pytest.raises(InputError, match="does not broadcast"):
        Plan("r2c 8", load="x * w")(x, w=w)


@pytest.mark.parametrize("shape", [(2, 8, 16), (16, 1, 16), (2, 16), (2, 4, 4, 16)])
def test_an_operand_that_does_not_broadcast_is_refused(shape: tuple[int, ...]) -> None:
    with pytest.raises(InputError, match=r"does not broadcast to the input's \(4, 4\)"):
        Plan("r2c 16 batch=16", load="x * w")(noise(4, 4, 16), w=noise(*shape))


def test_bare_convolution(place: Place) -> None:
    x, h = noise(3, 16), noise(16)
    expected = scipy.fft.irfft(scipy.fft.rfft(x) * scipy.fft.rfft(h))
    place.check(Plan("conv r2c 16 batch=3")(place.put(x), place.put(h)), expected)


def test_overlapping_frames_by_words(place: Place) -> None:
    x = noise(20)
    frames = np.lib.stride_tricks.sliding_window_view(x, 8)[::4]
    plan = Plan("r2c 8 batch=4 istrides=4,1")
    place.check(plan(place.put(x)), scipy.fft.rfft(frames))
    with pytest.raises(InputError, match="at least 20 elements"):
        plan(place.put(x[:19]))


def test_views(mutable: Place) -> None:
    x, plan = noise(4, 6, 20), Plan("r2c 8 batch=12")
    for part in (np.s_[:, ::2, 1:17:2], np.s_[:3, :4, :8]):  # the second has no one batch stride
        mutable.check(plan(mutable.put(x)[part]), scipy.fft.rfft(x[part]))


def test_out_and_inplace(mutable: Place) -> None:
    x = noise(3, 8, dtype=np.complex64)
    whole = mutable.put(np.zeros((3, 10), np.complex64))
    out = whole[:, 1:9]
    assert Plan("c2c 8 batch=3")(mutable.put(x), out=out) is out
    mutable.check(whole, np.pad(scipy.fft.fft(x), ((0, 0), (1, 1))))
    summed = mutable.put(np.zeros(8, np.complex64))
    mutable.check(Plan("c2c 3x8 axes=1 reduce=sum:3")(mutable.put(x), out=summed), scipy.fft.fft(x).sum(0))
    given = mutable.put(x)
    assert Plan("c2c 8 batch=3 inplace")(given) is given
    mutable.check(given, scipy.fft.fft(x))


def test_views_of_one_array_are_refused_only_if_they_share_an_element(mutable: Place) -> None:
    values, numbers = noise(6, 14, dtype=np.complex64), np.arange(84).reshape(6, 14)
    rows, columns = (np.s_[:3], np.s_[::2], np.s_[1::2]), (np.s_[:7], np.s_[6:13], np.s_[7:], np.s_[1::2])
    for read, written in itertools.permutations(itertools.product(rows, columns), 2):
        whole, expected = mutable.put(values), values.copy()
        if np.isin(numbers[read], numbers[written]).any():
            with pytest.raises(InputError, match="the output overlaps the input"):
                Plan("7", mode="off")(whole[read], out=whole[written])
        else:
            Plan("7", mode="off")(whole[read], out=whole[written])
            expected[written] = scipy.fft.fft(values[read])
        mutable.check(whole, expected)


def test_bad_arrays_are_refused_and_left_alone(mutable: Place) -> None:
    plan, put = Plan("c2c 8 batch=3"), mutable.put
    values = noise(4, 8, dtype=np.complex64)
    x = put(values)
    with pytest.raises(TypeError, match="holds complex128, but the plan takes complex64"):
        plan(put(values[:3].astype(np.complex128)))
    with pytest.raises(InputError, match=r"shape \(4, 8\), but the plan takes \(3, 8\)"):
        plan(x)
    with pytest.raises(InputError, match="the output overlaps the input"):
        plan(x[:3], out=x[1:])
    with pytest.raises(InputError, match="the output has the shape"):
        plan(x[:3], out=put(values))
    with pytest.raises(TypeError, match="the output holds float32"):
        plan(x[:3], out=put(noise(3, 8)))
    with pytest.raises(InputError, match="takes no filter"):
        plan(x[:3], x[0])
    with pytest.raises(InputError, match=r"needs a filter of the shape \(1, 8\)"):
        Plan("conv 8 batch=4")(x)
    with pytest.raises(InputError, match="the filter has the shape"):
        Plan("conv 8 batch=4")(x, x[0, :7])
    np.testing.assert_array_equal(mutable.get(x), values)


def test_arrays_that_cannot_be_written() -> None:
    x = noise(8, dtype=np.complex64)
    frozen = x.copy()
    frozen.flags.writeable = False
    for out, message in (
        (frozen, "read-only"),
        (x.astype(">c8"), "byte order"),
        (x.copy()[::-1], "strides"),
    ):
        with pytest.raises(InputError, match=message):
            Plan("8")(x, out=out)
    with pytest.raises(InputError, match="JAX arrays cannot be"):
        Plan("8 inplace")(place_named("jax").put(x))


def test_mixed_libraries() -> None:
    with pytest.raises(TypeError, match="the filter belongs to PyTorch, but the input to NumPy"):
        Plan("conv r2c 8")(noise(8), place_named("torch").put(noise(8)))


def test_mixed_devices(gpu: Place) -> None:
    with pytest.raises(InputError, match="the filter is on the host, but the input is on GPU 0"):
        Plan("conv r2c 8")(gpu.put(noise(8)), gpu.put(noise(8)).cpu())


@pytest.mark.parametrize(
    ("problem", "named", "kind", "message"),
    [
        ("c2c 0", {}, InputError, "at least 1"),
        ("c2c 8 to=9", {}, InputError, "outside the shape"),
        ("c2c 8", {"load": "x; x"}, InputError, "load expression"),
        ("c2c 8 batch=0", {}, InputError, "at least 1"),
        ("c2c 8", {"load": 2}, TypeError, "text or a function"),
        ("r2c 8 inplace", {}, InputError, "cannot be inplace"),
        ("c2c 8 ostrides=1,2", {}, InputError, "out="),
        ("c2c 8", {"mode": "fast"}, InputError, "fast"),
        ("c2c 8", {"time_limit": -1}, InputError, "time_limit"),
        ("c2c 8", {"time_limit": "1"}, TypeError, "time_limit cannot be"),
        ("c2c 8", {"speed": 1}, TypeError, "no option 'speed'"),
    ],
)
def test_bad_plans(problem: str, named: dict[str, Any], kind: type[Exception], message: str) -> None:
    with pytest.raises(kind, match=message):
        Plan(problem, **named)


def test_operands_are_checked_before_planning() -> None:
    plan, x = Plan("r2c 8 batch=3", load="x * w"), noise(3, 8)
    with pytest.raises(InputError, match="does not broadcast"):
        plan(x, w=noise(7))
    with pytest.raises(InputError, match="no type of an array"):
        plan(x, w=np.ones(8, np.uint64))


@pytest.mark.parametrize("device", [None, "host", pytest.param(0, marks=needs_gpu)])
def test_host_arrays_go_to_a_gpu_only_if_one_is_named(device: Any) -> None:
    plan, x = Plan("r2c 8", device=device), noise(8)
    place_named("numpy").check(plan(x), scipy.fft.rfft(x))
    assert plan.result is not None and ("data=pageable" in plan.result.problem) == (device == 0)


@pytest.mark.parametrize(("batch", "hop"), [(4, 16), (1, 8)])
def test_strides_that_happen_to_be_the_default(batch: int, hop: int) -> None:
    x = noise(batch * 16)
    plan = Plan(f"r2c 16 batch={batch} istrides={hop},1")
    place_named("numpy").check(plan(x), scipy.fft.rfft(x.reshape(batch, 16)))


def test_a_plan_can_be_pickled() -> None:
    plan, x = Plan("r2c 16 from=10", time_limit=1), noise(10)
    plan(x)
    place_named("numpy").check(pickle.loads(pickle.dumps(plan))(x), scipy.fft.rfft(x, 16))

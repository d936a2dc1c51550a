"""Plans that subscript, reduce over axes, add up and give several results, beside NumPy."""

import pickle
import subprocess
import sys
from pathlib import Path
from typing import Any

import numpy as np
import pytest
from places import Place, check_values, needs_gpu, noise

from fftune import InputError, Output, Plan, _core
from fftune._draft import Draft
from fftune._libraries import library_of
from fftune._plan import DraftPlan

C64 = np.complex64


@pytest.mark.parametrize(
    ("pad", "mode"), [("zero", "constant"), ("reflect",) * 2, ("edge",) * 2, ("wrap",) * 2]
)
def test_frames_and_signals_are_padded_as_by_numpy(mutable: Place, pad: str, mode: Any) -> None:
    x, gain = noise(2, 3, 50), noise(2, 1, 1, 1)
    frames = np.lib.stride_tricks.sliding_window_view(np.pad(x, [(0, 0), (0, 0), (8, 8)], mode), 16, -1)[
        :, :, ::5
    ]
    plan = Plan(f"r2c 11x16 axes=1 ishape=50 pad={pad}", load="x[5*i0 + i1 - 8] * gain")
    mutable.check(plan(mutable.put(x), gain=mutable.put(gain)), np.fft.rfft(frames * gain).astype(C64))
    rolled = np.roll(np.fft.fft(np.roll(np.pad(x[0], [(0, 0), (3, 11)], mode), 7, -1)), -70, -1)
    plan = Plan(f"64 real_input from=50+3 pad={pad} iroll=7 oroll=-70")
    mutable.check(plan(mutable.put(x[0])), rolled.astype(C64))


@pytest.mark.parametrize("word", [np.int64, np.int32])
def test_an_index_out_of_range_reads_zero_and_writes_nothing(mutable: Place, word: Any) -> None:
    x, table = noise(2, 8, dtype=C64), noise(3, 5)
    index = np.array([0, 4, 5, -1, np.iinfo(word).max, np.iinfo(word).min, 2, 4], word)
    inside = (index >= 0) & (index < 5)
    plan = Plan("8 oshape=5", load=lambda x, table, index: x + table[1, index], at=lambda x, index: index)
    expected = np.zeros((2, 5), C64)
    spectra = np.fft.fft(x + np.where(inside, table[1, index.clip(0, 4)], 0))
    np.add.at(expected.T, index[inside], spectra.T[inside])
    mutable.check(plan(mutable.put(x), table=mutable.put(table), index=mutable.put(index)), expected)


@pytest.mark.parametrize("word", [np.int64, np.int32, np.uint8])
def test_integers_are_exact_in_the_subscripts_of_text_and_reals_elsewhere(place: Place, word: Any) -> None:
    x, order = noise(2, 8, dtype=C64), np.array([3, 0, 7, 7, 1, 2, 5, 4])
    plan = Plan("8 oshape=8", load="x[index - base] * (1 / k) * (half / 2)", at="(i0 + k + half) % 8")
    # No float32 holds these.
    base = {np.int64: 2**60 + 1, np.int32: 2**30 + 1, np.uint8: 200}[word]
    for k in (2, 3, 3):
        index, half = place.put((order + base).astype(word)), place.put(np.ones(8, np.int32))
        expected = np.roll(np.fft.fft(x[:, order] / k / 2), k + 1, -1)
        place.check(plan(place.put(x), index=index, base=base, k=k, half=half), expected.astype(C64))


def test_text_and_functions_share_an_index() -> None:
    x, index = noise(8, dtype=C64), np.arange(7, -1, -1, dtype=np.int32)
    gather, scatter = (lambda x, index, k: x[index + k]), (lambda x, index, k: index + k)
    for load, at in (("x[index + k]", scatter), (gather, "index + k")):
        result = Plan("8 oshape=8", load=load, at=at)(x, index=index, k=0)
        check_values(result, np.fft.fft(x[::-1])[::-1].astype(C64))


def test_a_subscript_that_is_no_integer_is_refused() -> None:
    x, plan = noise(8, dtype=C64), Plan("8", load="x[i0 + k]")
    for k in (0.5, noise(8)):
        with pytest.raises(InputError, match=r"must be an integer.*x\[\(long long\)k\]"):
            plan(x, k=k)
        check_values(plan(x, k=0), np.fft.fft(x).astype(C64))
    with pytest.raises(InputError, match="at character 13: 'gian' is not"):
        Plan("8", load="x[i0 + k] * gian")(x, k=1)
    for k, word in ((0.5, "float32"), (noise(8) > 0, "bool")):
        with pytest.raises(InputError, match=f"load function, .* integer, not {word}"):
            Plan("8", load=lambda x, k: x[k])(x, k=k)
        with pytest.raises(InputError, match=f"at function, .* integer, not {word}"):
            Plan("8 oshape=8", at=lambda x, k: k)(x, k=k)


def test_a_large_integer_is_exact_after_an_equal_plan_had_a_small_one() -> None:
    x = noise(8, dtype=C64)
    for k in (3, 3, 2**30 + 3):
        plan = Plan("8", load="x[(i0 + k) % 8]")
        for _ in range(2):
            check_values(plan(x, k=k), np.fft.fft(np.roll(x, -3)).astype(C64))


def test_integers_are_exact_behind_a_cast(place: Place) -> None:
    x, w = place.put(noise(1, dtype=C64)), place.put(np.arange(4, dtype=np.float32))
    for load, k, index in (("w[(long long)k % 4]", 2**24 + 1, 1), ("w[(long long)(k / 2 * 2)]", 3, 2)):
        for given in (k, place.put(np.array([k], np.int32))):
            place.check(Plan("1", load=load)(x, w=w, k=given), np.array([index], C64))


def test_each_integer_in_a_subscript_is_one_scalar() -> None:
    x, steps = noise(8, dtype=C64), {f"k{n}": (-1) ** n for n in range(8)}
    check_values(Plan("8", load=f"x[i0 + {' + '.join(steps)}]")(x, **steps), np.fft.fft(x).astype(C64))


@pytest.mark.parametrize(
    ("words", "said", "message"),
    [
        ("2x4 ishape=8", {"load": "x[i0, i1]"}, "input has 2 subscripts, but its shape 8 takes at most 1"),
        ("2x4 ishape=8", {"load": lambda x, i1: x[0, i1]}, "the input has 2 subscripts"),
        ("8 oshape=4", {"at": "i0, min(i0, 1)"}, "has 2 subscripts, but its shape 4 takes at most 1"),
        ("8", {"also": [Output("oshape=4", at=lambda x, i0: (0, i0))]}, r"also\[0\]': the output has 2"),
        ("8 oshape=4", {"at": lambda i0: i0}, "the first parameter is the element"),
    ],
)
def test_subscripts_that_would_mean_something_else_are_refused(words: str, said: Any, message: str) -> None:
    with pytest.raises(InputError, match=message):
        Plan(words, **said)(noise(3, 2, 8, dtype=C64).swapaxes(0, 1))


def test_a_wrong_operand_is_described() -> None:
    for plan, operands, message in [
        (Plan("8", load="x[k]"), {"k": np.ones(8, np.uint32)}, "k holds uint32"),
        (Plan("8 matrix=m"), {"M": noise(8, 2)}, "'m', which is missing"),
        (Plan("8 matrix=m"), {"m": noise(2, 8)}, "shape 8xN.*its shape is 2x8"),
        (
            Plan("8 matrix=m"),
            {"m": noise(8, 2, dtype=np.int32)},
            "floating-point numbers, but its type is i32",
        ),
        (Plan("8 matrix=m"), {"m": 2.0}, "'m' is one number"),
        (Plan("8", load="x[-1]"), {}, "outside the input, where that axis runs from 0 to 7; none counts"),
        (Plan("8 reduce=sum:3", after="x * w"), {"w": noise(2, 8)}, "for after, give it an axis of length 1"),
    ]:
        with pytest.raises(InputError, match=message):
            plan(noise(2, 3, 8, dtype=C64), **operands)


PEAKS = [Output("to=2"), Output("real_output reduce=argmax over=0", store="abs(x)")]


def test_out_takes_an_array_or_none_for_each_result(mutable: Place) -> None:
    x, plan = noise(3, 8), Plan("r2c 8", also=PEAKS)
    spectra = np.fft.rfft(x).astype(C64)
    expected = spectra, spectra[:, :2], abs(spectra).argmax(1)
    for step, given in ((1, (0, 1, 2)), (2, (0, 1, 2)), (1, (2,)), (2, (1,)), (1, ())):
        room = [mutable.put(np.zeros_like(one).repeat(step, 0)) for one in expected]
        out = tuple(room[k][::step] if k in given else None for k in range(3))
        for k, result in enumerate(plan(mutable.put(x), out=out)):
            mutable.check(result, expected[k])
            assert (result is out[k]) == (k in given)
            assert step == 1 or not room[k][1::2].any()
    out = (mutable.put(np.zeros_like(spectra)),)
    assert Plan("r2c 8")(mutable.put(x), out=out) is out[0]
    out = (None, mutable.put(noise(0, 2, dtype=C64)), None)
    assert plan(mutable.put(x[:0]), out=out)[1] is out[1]


def test_results_may_be_the_parts_of_one_array(mutable: Place) -> None:
    x, z = noise(3, 7, dtype=C64), mutable.put(np.zeros((3, 7), C64))
    plan = Plan("7 real_output", store="real(x)", also=[Output("real_output", store="imag(x)")])
    plan(mutable.put(x), out=(z.real, z.imag))
    mutable.check(z, np.fft.fft(x).astype(C64))
    with pytest.raises(InputError, match="the output overlaps the input"):
        plan(z, out=(z.imag, None))


def test_any_array_may_lie_in_the_gaps_of_another(mutable: Place) -> None:
    values = noise(10, 8, dtype=C64)
    plan = Plan("conv 8", load="x * w", also=[Output("reduce=sum:2")])
    for total in (1, 7):  # in a gap of the input, and of the output
        whole, expected = mutable.put(values), values.copy()
        plan(whole[0:3:2], whole[5], w=whole[6], out=(whole[4::5], whole[total]))
        expected[4::5] = np.fft.ifft(np.fft.fft(values[0:3:2] * values[6]) * np.fft.fft(values[5]))
        expected[total] = expected[4::5].sum(0)
        mutable.check(whole, expected)
    with pytest.raises(InputError, match="the output overlaps w"):
        plan(whole[0:3:2], whole[5], w=whole[9], out=(whole[4::5], None))


def test_a_broadcast_operand_may_lie_in_the_gaps_of_the_output(mutable: Place) -> None:
    x, values = noise(2, 3, 8, dtype=C64), noise(2, 3, 32, dtype=C64)
    whole, expected = mutable.put(values), values.copy()
    w = library_of(whole).xp.broadcast_to(whole[0, 0, 8:24].reshape(2, 1, 8), x.shape)
    Plan("8", load="x * w")(mutable.put(x), w=w, out=whole[..., :8])
    expected[..., :8] = np.fft.fft(x * values[0, 0, 8:24].reshape(2, 1, 8))
    mutable.check(whole, expected)


def test_each_array_of_out_is_checked(mutable: Place) -> None:
    x, plan, first = mutable.put(noise(3, 8)), Plan("r2c 8", also=PEAKS), mutable.put(noise(3, 5, dtype=C64))
    for out, error, message in [
        ((first, None), InputError, "that is 3, not 2"),
        ([first, None, None], TypeError, "not a list"),
        ((None, first, None), InputError, r"'also\[0\]' has the shape \(3, 5\), but the plan gives \(3, 2\)"),
        ((None, None, mutable.put(noise(3))), TypeError, r"'also\[1\]' holds float32"),
        ((first, first[:, :2], None), InputError, r"the output overlaps the output 'also\[0\]'"),
    ]:
        with pytest.raises(error, match=message):
            plan(x, out=out)


@pytest.mark.parametrize(
    ("output", "message"),
    [
        (Output("ostrides=9,1"), "a Plan takes the output's strides from out="),
        (Output("from=4"), "'from=4' is no word of an output"),
        (Output("to=9"), "to=9 is outside"),
        (Output("reduce=sum:0"), "reduce= needs whole runs of at least 1 member, not 0"),
        (Output("reduce=mean"), "'reduce=mean': reduce is sum, max, min, argmax or argmin"),
        (Output("reduce=argmax over=0", store="abs(x)"), "complex numbers .* needs the word real_output"),
        (
            Output(store=lambda x, m, i0: m[i0][i0]),
            "in the store function, write all subscripts in one bracket",
        ),
        (Output(store="m[i0][i0]"), "the store expression .* write all subscripts in one bracket"),
        (Output("matrix=Bank"), "matrix= names the array 'Bank'"),
        (Output(store="x;"), "the store expression holds ';'"),
        (Output(store="x * gian"), "the store expression .* 'gian'"),
        (Output(store=lambda x, gain: x * gain), "the store function has the parameter 'gain'"),
        (Output(store=lambda x: x if x else 0), "in the store function, a value cannot decide"),
    ],
)
def test_a_mistake_names_its_output(output: Output, message: str) -> None:
    with pytest.raises(InputError, match=rf"^in the output 'also\[1\]': {message}"):
        Plan("r2c 8", also=[Output(), output])(noise(8))


def test_a_result_that_cannot_be_made_names_its_output() -> None:
    x = noise(2, 8, dtype=C64)
    repeated = np.lib.stride_tricks.as_strided(x.copy(), strides=(8, 8))
    words: Any
    for words, given, out, message in [
        (3, x, None, "the words are one string"),
        ("otype=f16", x, None, "no arrays of complex32"),
        ("reduce=sum:3", x, None, "whole runs"),
        ("", x, repeated, "overlaps itself"),
    ]:
        with pytest.raises((InputError, TypeError), match=rf"the output 'also\[0\]'.* {message}"):
            Plan("8", also=[Output(words)])(given, out=(None, out))


def test_several_results(mutable: Place) -> None:
    x = noise(2, 4, 6, 10)
    size = abs(np.fft.rfft(x)).astype(np.float32)
    also = [
        Output("real_output reduce=argmax over=1", store=abs),
        Output("real_output reduce=argmin:6", store="abs(x)"),
        Output("real_output reduce=min over=0,1", store=abs, after=lambda x, floor: x + floor),
        Output("real_output reduce=sum:24 to=3", after=abs),
    ]
    plan = pickle.loads(pickle.dumps(Plan("r2c 6x10 axes=1", also=also)))
    for _ in range(2):
        spectra, *others = plan(mutable.put(x), floor=2.0)
        mutable.check(spectra, np.fft.rfft(x).astype(C64))
        total = abs(np.fft.rfft(x).sum((1, 2)))[:, :3].astype(np.float32)
        for actual, expected in zip(
            others, (size.argmax(3), size.argmin(2), size.min((2, 3)) + 2, total), strict=True
        ):
            mutable.check(actual, expected)
    assert [one.shape for one in Plan("r2c 8", also=[Output("to=2")])(noise(0, 8))] == [(0, 5), (0, 2)]


def test_argmax_gives_the_first_of_equals_and_the_first_nan(mutable: Place) -> None:
    values = np.array([[1, 3, 0, 0, 0, 3], [0, np.nan, 9, 0, np.nan, 0], [-np.inf] * 6], np.float32)
    x, values = mutable.put(noise(3, 6)), mutable.put(values)
    plan = Plan("conv r2c 6 shift=out reduce=argmax over=0", spectrum="x", store="values")
    mutable.check(plan(x, values=values), np.array([1, 1, 0]))


def test_a_matrix_over_the_bins(mutable: Place) -> None:
    x, bank = noise(9, 16), abs(noise(9, 4))
    plan = Plan("r2c 16 real_output matrix=Bank", store="norm(x)", after=lambda x, i0: np.sqrt(x) * (i0 > 0))
    expected = np.sqrt(abs(np.fft.rfft(x)) ** 2 @ bank) * [0, 1, 1, 1]
    mutable.check(plan(mutable.put(x), Bank=mutable.put(bank)), expected.astype(np.float32))


def test_the_names_of_matrices_differ_in_case() -> None:
    x, banks = noise(8, dtype=C64), {"M": noise(8, 3), "m": noise(8, 2)}
    results = Plan("8 matrix=M", also=[Output("matrix=m")])(x, **banks)
    for result, bank in zip(results, banks.values(), strict=True):
        check_values(result, (np.fft.fft(x) @ bank).astype(C64))


def test_members_mix_before_between_and_after_the_transforms(mutable: Place) -> None:
    x = noise(2, 3, 8, dtype=C64)
    plan = Plan(
        "conv 3x8 axes=1",
        load=lambda x, i0, i1: x * x[..., (i0 + 1) % 3, i1],
        spectrum=lambda x, i1: x / sum(abs(x[m, i1]) for m in range(3)),
        store="x - x[2 - i0, i1]",
    )
    spectra = np.fft.fft(x * np.roll(x, -1, 1))
    result = np.fft.ifft(spectra / abs(spectra).sum(1, keepdims=True))
    mutable.check(plan(mutable.put(x)), (result - result[:, ::-1]).astype(C64))


def test_overlap_add_repeats_bit_for_bit(mutable: Place) -> None:
    spectra = noise(2, 40, 9, dtype=C64)
    plan = Plan("c2r 40x16 axes=1 norm=backward oshape=120", at=lambda x, i0, i1: 3 * i0 + i1 - 8)
    expected = np.zeros((2, 140))
    for number, frame in enumerate(np.fft.irfft(spectra).swapaxes(0, 1)):
        expected[:, 3 * number :][:, :16] += frame
    first, again = (plan(mutable.put(spectra)) for _ in range(2))
    mutable.check(first, expected[:, 8:128].astype(np.float32))
    np.testing.assert_array_equal(mutable.get(first), mutable.get(again))


def test_a_draft_takes_raw_maps_and_coordinates() -> None:
    x, table = noise(4, dtype=C64), noise(3)

    def load(graph: Any) -> Any:
        mirrored = graph.element("table", [(-1, (0, 1), ((-1, 0, 0, -1), (0, 9, 0, 1)))])
        return graph.apply("*", [graph.named("x"), mirrored])

    draft = Draft(
        (8,),
        from_sizes=(4,),
        from_map=(((2, 6, 5, -1),),),
        to_sizes=(3,),
        to_map=(((5, 8, -5, 1),),),
        load=load,
    )
    expected = np.fft.fft(np.pad((x * table[[1, 0, 1, 2]])[::-1], 2))[5:]
    check_values(DraftPlan(draft)(x, table=table), expected.astype(C64))
    with pytest.raises(InputError, match="each of its elements once"):
        _core.describe(Draft((8,), to_sizes=(3,), to_map=(((0, 2, 0, 1), (2, 3, -2, 1)),)))


@pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=needs_gpu)])
def test_the_applications_agree_with_pytorch(device: str) -> None:
    pytest.importorskip("torch")
    program = Path(__file__).parents[2] / "tools/bench/applications.py"
    done = subprocess.run(
        [sys.executable, program, "--check", device], capture_output=True, text=True, check=False
    )
    assert done.returncode == 0, done.stderr
    assert done.stdout.count("difference") == 7

"""The command with the words and flags of pipelines, against NumPy, on either device."""

import unittest

import numpy as np
from harness import DEVICE, Array, CommandTest, main, noise
from numpy import fft

ON_HOST = DEVICE == "host"
PADDED = "r2c f32 64 batch=6 from=20 itype=i16 reduce=sum:3"


def wide(data: Array) -> Array:
    return data.astype(np.result_type(data, np.float64))


def pairs(data: Array) -> Array:
    return np.stack([data.real, data.imag], axis=-1)


class Shapes(CommandTest):
    def test_a_differing_shape_pads_or_cuts_as_numpy_does(self) -> None:
        real, data = noise((6, 9), "float64"), noise((6, 9), "complex128")
        for shape in ((8, 12), (4, 7), (9, 4)):
            word = f"{shape[0]}x{shape[1]} --mode off"
            with self.subTest(word):
                self.assert_close(self.transform(real, word), fft.rfft2(real, shape), "complex128")
                self.assert_close(self.transform(data, word), fft.fft2(data, shape), "complex128")
                self.assert_close(
                    self.transform(data, "inverse " + word), fft.ifft2(data, shape), "complex128"
                )
                self.assert_close(self.transform(data, "c2r " + word), fft.irfft2(data, shape), "float64")
        self.assert_close(self.transform(data, "c2r 6x40 axes=1"), fft.irfft(data, 40), "float64")

    def test_padding_that_does_not_fit_the_budget_goes_through_a_copy(self) -> None:
        data = noise((100, 100), "int16")
        self.assert_close(
            self.transform(data, "1024x1024 --memory 4MB"), fft.rfft2(data, (1024, 1024)), "complex128"
        )

    def test_crops_and_shifts(self) -> None:
        data = noise((3, 10, 7), "complex128")
        centred = fft.fftshift(fft.fft2(data), axes=(1, 2))
        self.assert_close(
            self.transform(data, "axes=1,2 shift=out to=4x3"), centred[:, 3:7, 2:5], "complex128"
        )
        self.assert_close(self.transform(data, "c2r axes=2 to=9+2"), fft.irfft(data)[..., 2:11], "float64")

    def test_reductions(self) -> None:
        data = noise((2, 3, 8), "complex128")
        signals = fft.irfft(data)
        self.assert_close(
            self.transform(data, "c2r axes=2 reduce=max:3"), signals.max(1, keepdims=True), "float64"
        )
        in_twos = signals.reshape(3, 2, 14).sum(1)
        self.assert_close(self.transform(data, "c2r axes=2 reduce=sum:2"), in_twos[:, None, None], "float64")

    def test_only_transformed_axes_may_differ(self) -> None:
        np.save(self.folder / "in.npy", noise((8, 8), "float32"))
        for words in ("9x8 axes=1", "64", "16x16 from=7x8"):
            self.assert_refused(f"run in.npy out.npy {words}", "the file has (8, 8)")
        self.assert_refused("run in.npy out.npy to=9x2", "outside the shape")


class Types(CommandTest):
    def test_short_types_are_read_as_they_lie(self) -> None:
        for dtype, word, result in (("float16", "f16", "complex64"), ("uint8", "u8", "complex128")):
            data = noise((5, 12), dtype)
            np.save(self.folder / "in.npy", data)
            self.assertIn(f"itype={word}", self.rows("run in.npy out.npy")[0]["problem"])
            self.assert_close(np.load(self.folder / "out.npy"), fft.rfft2(wide(data)), result)
        swapped = np.asfortranarray(noise((5, 12), ">i2"))
        self.assert_close(self.transform(swapped, "f32 itype=i16"), fft.rfft2(swapped), "complex64")

    def test_a_cache_that_knows_only_the_bare_problem_still_serves(self) -> None:
        self.call("tune r2c f64 40 data=pageable")
        data = noise((40,), "int16")
        self.assert_close(self.transform(data, "--mode strict"), fft.rfft(data), "complex128")

    def test_complex_halves_are_pairs_and_their_sum_does_not_overflow(self) -> None:
        data = np.abs(noise((16, 16, 16, 2), "float16"))
        expected = pairs(fft.fftn(wide(data) @ [1, 1j], norm="ortho"))
        result = self.transform(data, "c2c f16 norm=ortho")
        self.assertEqual(result.dtype, np.float16)
        np.testing.assert_allclose(result, expected, rtol=2**-11, atol=1e-3)

    def test_bf16_travels_as_its_bits(self) -> None:
        bits = (noise((48,), "float32").view("uint32") >> 16).astype("uint16")
        expected = fft.rfft(wide((bits.astype("uint32") << 16).view("float32")))
        result = (self.transform(bits, "bf16").astype("uint32") << 16).view("float32")
        np.testing.assert_allclose(result, pairs(expected), rtol=2**-8, atol=1e-3)

    def test_itype_must_be_the_files(self) -> None:
        np.save(self.folder / "in.npy", noise((8, 8), "int16"))
        self.assert_refused("run in.npy out.npy f16", "the file holds i2")
        self.assert_refused("run in.npy out.npy c2c itype=i16", "last axis of 2")


class Filters(CommandTest):
    def test_linear_convolution_with_a_short_filter_for_each_row(self) -> None:
        data, taps = noise((4, 30), "float64"), noise((2, 5), "float64")
        np.save(self.folder / "taps.npy", taps)
        expected = np.array([np.convolve(row, taps[i % 2]) for i, row in enumerate(data)])
        self.assert_close(
            self.transform(data, "conv 40 batch=4 to=34 --filter taps.npy"), expected, "float64"
        )

    def test_filters_given_as_spectra(self) -> None:
        data = noise((3, 16), "float64")
        for word, dtype in (("spectrum", "complex128"), ("real_spectrum", "float32")):
            gains = noise((9,), dtype)
            np.save(self.folder / "gains.npy", gains)
            result = self.transform(data, f"conv axes=1 filter={word} --filter gains.npy")
            self.assert_close(result, fft.irfft(fft.rfft(data) * gains), "float64")

    def test_filters_that_do_not_suit(self) -> None:
        np.save(self.folder / "in.npy", noise((8,), "complex64"))
        np.save(self.folder / "long.npy", noise((9,), "complex64"))
        self.assert_refused("run in.npy out.npy conv --filter long.npy", "shape (9)")
        self.assert_refused("run in.npy out.npy conv filters=2 --filter in.npy", "take (2, 8)")
        self.assert_refused("run in.npy out.npy conv filter=real_spectrum --filter in.npy", "is complex")


class NumpyWords(CommandTest):
    def test_the_words_of_one_axis(self) -> None:
        data = noise((3, 8), "float64")
        for name in ("fft", "ifft", "rfft", "irfft", "rfftn"):
            expected = getattr(fft, name)(data)
            self.assert_close(self.transform(data, name), expected, expected.dtype.name)
        self.assert_close(self.transform(data, "rfft axes=0"), fft.rfft(data, axis=0), "complex128")
        self.assert_close(self.transform(data, "dct"), self.transform(data, "dct2 axes=1"), "float64")
        self.assert_refused("run in.npy out.npy fft axes=0,1", "one axis")

    def test_reflection_takes_its_size_from_the_file(self) -> None:
        data = noise((3, 8), "float64")
        expected = fft.rfft(np.pad(data, ((0, 0), (0, 4)), "reflect"))
        for words in ("batch=3 12", "3x12 axes=1"):
            self.assert_close(self.transform(data, f"{words} pad=reflect"), expected, "complex128")


class Expressions(CommandTest):
    def test_bad_flags_are_named(self) -> None:
        np.save(self.folder / "in.npy", noise((8,), "float32"))
        (self.folder / "list").write_text("64\n64 real_output\n")
        for line, cause in (
            ("tune 64 --load 'x * w' --array w", "needs a type and a shape"),
            ("tune 64 --load 'x * w' --array w=f32:63", "does not broadcast"),
            ("tune 64 --load 'x{0}'", "at character 2"),
            ("tune 64 --load 'x * gian'", "at character 5: 'gian'"),
            ("tune 64 --scalar s --scalar s", "declared twice"),
            ("tune 64 --spectrum x", "for conv and corr"),
            ("tune --file list --store x", "not for --file"),
            ("tune --file list", "line 2: real_output needs a store expression"),
            ("run in.npy out.npy --scalar s=one", "needs a number"),
            ("run in.npy out.npy --array w=absent.npy", "absent.npy"),
            ("advise recommend 64 from=8", "makes it a pipeline"),
        ):
            self.assert_refused(line, cause)

    def test_run_takes_arrays_and_scalars(self) -> None:
        data, window, gains = noise((5, 32), "float32"), noise((32,), "float16"), noise((5, 1), "uint8")
        np.save(self.folder / "w.npy", window)
        np.save(self.folder / "g.npy", gains)
        flags = "--array w=w.npy --array g=g.npy --scalar s=-0.5 --load 'x * w' --store 'abs(x) * g * s'"
        expected = np.abs(fft.rfft(wide(data) * window)) * gains * -0.5
        self.assert_close(self.transform(data, f"axes=1 real_output {flags}"), expected, "float32")

    def test_files_of_int64_and_bool_are_exact(self) -> None:
        data, index = noise((3, 8), "float32"), np.arange(24).reshape(3, 8)
        times, mask = 2**60 + index, index % 5 < 3
        load = f"--load 'x * (t - {2**60} + t % 7 + index_half / 2) * (m & (i1 > 1))'"
        expected = fft.rfft(wide(data) * (index + times % 7 + index // 2) * (mask & (index % 8 > 1)))
        np.save(self.folder / "h.npy", index)
        words = f"axes=1 --array t=t.npy --array m=m.npy --array index_half=h.npy {load}"
        for dtype, order in (("<i8", "C"), (">i8", "C"), ("<i8", "F"), ("<u8", "C")):
            layout = np.asfortranarray if order == "F" else np.ascontiguousarray
            np.save(self.folder / "t.npy", layout(times.astype(dtype)))
            np.save(self.folder / "m.npy", layout(mask))
            self.assert_close(self.transform(data, words), expected, "complex64")
        np.save(self.folder / "t.npy", np.full(8, 2**63, "u8"))
        self.assert_refused(f"run in.npy out.npy {words}", "2^63 or more")

    def test_a_whole_number_is_a_subscript(self) -> None:
        data = noise((8,), "float64")
        result = self.transform(data, "--scalar k=-2 --scalar s=0.5 --load 'x[i0 - k] * s / k'")
        self.assert_close(result, fft.rfft(np.pad(data[2:], (0, 2))) / -4, "complex128")
        self.assert_refused("run in.npy out.npy --scalar k=2.5 --load 'x[i0 + k]'", "must be an integer")

    def test_frames_are_taken_and_added_up(self) -> None:
        data = noise((2, 20), "float64")
        padded = np.pad(data, ((0, 0), (2, 2)), "wrap")
        frames = np.lib.stride_tricks.sliding_window_view(padded, 8, 1)[:, ::4]
        words = "5x8 axes=1 ishape=20 pad=wrap --load 'x[4*i0 + i1 - 2]'"
        self.assert_close(self.transform(data, f"batch=2 {words}"), fft.rfft(frames), "complex128")
        self.assert_close(self.transform(data[:1], words), fft.rfft(frames[:1]), "complex128")
        self.assert_close(self.transform(data[0], words), fft.rfft(frames[0]), "complex128")
        self.assert_refused("run in.npy out.npy 5x8 axes=1 ishape=21 --load 'x[i1]'", "the file has (20)")
        words = "c2r axes=1 oshape=20 --at '4*i0 + i1 - 2'"
        self.assert_close(self.transform(fft.rfft(frames), f"batch=2 pad=wrap {words}"), 2 * data, "float64")
        cover = np.pad(np.full(16, 2), 2, constant_values=1)
        self.assert_close(self.transform(fft.rfft(frames[0]), words), cover * data[0], "float64")

    def test_a_matrix_and_the_places_of_extremes(self) -> None:
        data, bank = noise((2, 3, 8), "float64"), noise((5, 4), "float64")
        np.save(self.folder / "m.npy", bank)
        result = self.transform(data, "axes=2 matrix=m --array m=m.npy")
        self.assert_close(result, fft.rfft(data) @ bank, "complex128")
        places = self.transform(data, "axes=2 real_output reduce=argmax over=2 --store 'abs(x)'")
        self.assertEqual(places.dtype, np.int64)
        self.assertEqual(places.tolist(), abs(fft.rfft(data)).argmax(2, keepdims=True).tolist())
        places = self.transform(data, "c2r axes=2 reduce=argmin:3")
        self.assertEqual(places.tolist(), fft.irfft(data).argmin(1, keepdims=True).tolist())

    def test_an_input_of_the_other_kind(self) -> None:
        real, data = noise((3, 8), "int16"), noise((3, 8), "complex128")
        result = self.transform(real, "real_input --load 'complex(x, 1)'")
        self.assert_close(result, fft.fftn(real + 1j), "complex128")
        for given in (data, real):
            result = self.transform(given, "r2c complex_input --load 'abs(x)'")
            self.assert_close(result, fft.rfftn(abs(given)), "complex128")
        np.save(self.folder / "in.npy", data)
        self.assert_refused("run in.npy out.npy real_input", "real_input needs real data")

    def test_complex_scalars(self) -> None:
        data = noise((8,), "complex64")
        for text, value in {"1+2j": 1 + 2j, "(1e-1-2e+1j)": 0.1 - 20j, "-3j": -3j, "1 + 2i": 1 + 2j}.items():
            result = self.transform(data, f"--scalar 'g={text}' --load 'x * g'")
            self.assert_close(result, fft.fft(data.astype("complex128") * value), "complex64")
        for text in ("1+2", "1+-2j", "2j+1", "1.2.3j", "pi", ""):
            self.assert_refused(f"run in.npy out.npy --scalar g={text} --load 'x * g'", "needs a number")

    def test_the_same_flags_name_the_same_row(self) -> None:
        pipeline = "256 batch=9 --load 'x * w * s' --array w=f16:256 --scalar s"
        self.assertIn("expressions=", self.rows(f"tune {pipeline}")[0]["problem"])
        self.assertEqual(self.rows(f"cache explain {pipeline}")[0]["verdict"], "hit")
        self.assertIsNone(self.rows(f"bench {pipeline}")[0]["fault"])
        self.call(f"cache pin {pipeline}")
        self.assertEqual(self.rows(f"tune {pipeline}")[0]["source"], "pinned")


class Cache(CommandTest):
    def test_a_miss_is_listed_tuned_explained_and_measured(self) -> None:
        self.call(f"tune {PADDED} --mode cache-only")
        (self.folder / "list").write_text(self.call("cache misses")[0])
        self.assertIn(PADDED, [row["problem"] for row in self.rows("tune --file list")])
        self.assertEqual(self.rows(f"cache explain {PADDED}")[0]["verdict"], "hit")
        other = self.rows(f"cache explain {PADDED.replace('from=20', 'from=21')}")[0]
        self.assertEqual(other["differences"], [{"field": "from", "wanted": "21", "stored": "20"}])
        row = self.rows(f"bench {PADDED}")[0]
        self.assertEqual((row["problem"], row["source"], row["fault"]), (PADDED, "cache", None))

    @unittest.skipUnless(ON_HOST, "the rows are made up, so one device is enough")
    def test_keys_that_cannot_be_parsed_are_served_by_every_command(self) -> None:
        self.environment["FFTUNE_CACHE"] = "first.db"
        self.call("tune 64 from=9")
        self.call("tune 32 from=9 --mode cache-only")
        tuned, missed = "c2c f32 64 from=9 expressions=" + "5a" * 16, "c2c f32 32 from=9 whole=8x32"
        text = self.call("cache export")[0]
        text = text.replace("c2c f32 64 from=9", tuned).replace("c2c f32 32 from=9", missed)
        (self.folder / "rows.json").write_text(text)

        self.environment["FFTUNE_CACHE"] = "second.db"
        self.call("cache import rows.json")
        self.assertEqual([row["problem"] for row in self.rows("cache list --size 64")], [tuned])
        self.assertEqual(self.rows("cache check")[0]["status"], "ok")
        self.assertEqual(self.rows(f"cache explain {tuned}")[0]["verdict"], "hit")
        self.assertEqual(self.rows("cache explain 64 from=9")[0]["differences"][0]["field"], "expressions")
        self.assertIn(tuned, self.call(f"cache show {tuned}")[0])
        for verb in ("pin", "unpin"):
            self.assertEqual(self.rows(f"cache {verb} {tuned}")[0]["problem"], tuned)
        self.call("cache report report.html")
        self.assertIn(tuned, (self.folder / "report.html").read_text())
        self.assertIn(tuned, self.call("cache export")[0])
        self.assertRegex(self.call("cache diff first.db second.db")[0], f"added +{tuned}")
        self.assertIn("give them again as text", self.call(f"tune {tuned}", 2)[1])
        self.assertIn("marks a tile", self.call(f"tune {missed}", 2)[1])
        self.assertRegex(self.call("cache misses")[0], f"(?m)^# {missed} .* only its own program")


if __name__ == "__main__":
    main()

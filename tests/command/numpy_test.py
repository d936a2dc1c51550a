"""`fftune run` against NumPy, on either device."""

import numpy as np
from harness import Array, CommandTest, main, noise
from numpy import fft


def exact(data: Array) -> Array:
    """NumPy 2 would transform single precision in single precision."""
    return data.astype(np.result_type(data, np.float64))


class EachKind(CommandTest):
    def check_kinds(self, real_type: str, complex_type: str) -> None:
        signal = noise((6, 35), complex_type)
        self.assert_close(self.transform(signal), fft.fftn(exact(signal)), complex_type)
        self.assert_close(self.transform(signal, "inverse"), fft.ifftn(exact(signal)), complex_type)
        self.assert_close(self.transform(signal, "c2r"), fft.irfftn(exact(signal)), real_type)
        real = noise((5, 6, 131), real_type)
        self.assert_close(self.transform(real), fft.rfftn(exact(real)), complex_type)

    def test_single_precision(self) -> None:
        self.check_kinds("float32", "complex64")

    def test_double_precision(self) -> None:
        self.check_kinds("float64", "complex128")


class ManyAxes(CommandTest):
    def test_all_are_transformed_by_default(self) -> None:
        real, data = noise((3, 4, 5, 6), "float64"), noise((2, 3, 2, 2, 3, 2, 2, 4), "complex128")
        self.assert_close(self.transform(real, "--mode off"), fft.rfftn(real), "complex128")
        self.assert_close(self.transform(data, "c2r --mode off"), fft.irfftn(data), "float64")


def dct2(data: Array, length: int) -> Array:
    """Of the last axis, cut or padded to `length`."""
    angles = np.pi * (np.outer(2 * np.arange(length) + 1, np.arange(length)) % (4 * length)) / (2 * length)
    result: Array = data[..., :length] @ (2 * np.cos(angles))[: data.shape[-1]]
    return result


class CosineKinds(CommandTest):
    def test_a_tuned_transform_and_its_inverse(self) -> None:
        data = noise((6, 9), "float32")
        modes = self.transform(data, "dct2")
        self.assert_close(modes, dct2(dct2(exact(data), 9).T, 6).T, "float32")
        self.assert_close(self.transform(modes, "dct2 inverse --mode off"), data, "float32")

    def problem(self, words: str) -> str:
        return str(self.rows(f"run in.npy out.npy {words} --mode off")[0]["problem"])

    def test_both_directions_pad_and_cut_the_end(self) -> None:
        data = noise((3, 9), "int16")
        for length in (7, 12):
            words = f"3x{length} axes=1 --mode off"
            self.assert_close(self.transform(data, "dct2 " + words), dct2(data, length), "float64")
            inverse = self.transform(data, "dct3 inverse " + words)
            self.assert_close(inverse, dct2(data, length) / (2 * length), "float64")
        self.assertIn("from=9 itype=i16", self.problem("dct3 inverse 3x12 axes=1"))

    def test_dct1_needs_two_points(self) -> None:
        np.save(self.folder / "in.npy", noise((1, 8), "float32"))
        self.assert_refused("run in.npy out.npy dct1", "at least 2")
        self.assertIn("dct1", self.problem("dct1 axes=1"))


class Words(CommandTest):
    def test_axes_and_norm(self) -> None:
        data = noise((3, 20, 7), "complex128")
        self.assert_close(
            self.transform(data, "axes=1 norm=ortho"), fft.fft(data, axis=1, norm="ortho"), "complex128"
        )

    def test_batch(self) -> None:
        data = noise((9, 50), "float64")
        self.assert_close(
            self.transform(data, "batch=9 norm=forward"), fft.rfft(data, norm="forward"), "complex128"
        )

    def test_odd_real_length(self) -> None:
        data = noise((4, 18), "complex128")
        self.assert_close(self.transform(data, "c2r 4x35"), fft.irfft2(data, (4, 35)), "float64")

    def test_real_data_as_complex_in_another_precision(self) -> None:
        data = noise((100,), "float32")
        self.assert_close(self.transform(data, "c2c f64"), fft.fft(exact(data)), "complex128")


class Filters(CommandTest):
    def test_real_convolution(self) -> None:
        data, taps = noise((3, 48), "float64"), noise((48,), "float64")[::-1]
        np.save(self.folder / "taps.npy", taps)
        expected = fft.irfft(fft.rfft(data) * fft.rfft(taps))
        self.assert_close(self.transform(data, "conv axes=1 --filter taps.npy"), expected, "float64")

    def test_batch_of_one(self) -> None:
        taps = noise((6,), "float64")[::-1]
        np.save(self.folder / "taps.npy", taps)
        for shape in ((1, 6), (6,)):
            data = noise(shape, "float64")
            expected = fft.irfft(fft.rfft(data) * fft.rfft(taps))
            self.assert_close(self.transform(data, "conv batch=1 --filter taps.npy"), expected, "float64")

    def test_complex_correlation(self) -> None:
        data = noise((12, 10), "complex64")
        np.save(self.folder / "taps.npy", data[::-1])
        expected = fft.ifft2(fft.fft2(exact(data)) * np.conj(fft.fft2(exact(data[::-1]))))
        self.assert_close(self.transform(data, "corr --filter taps.npy"), expected, "complex64")


class Memory(CommandTest):
    def test_one_convolution_must_fit_the_budget(self) -> None:
        np.save(self.folder / "in.npy", noise((512, 512), "complex128"))
        self.assertIn("available", self.call("run in.npy out.npy conv --filter in.npy --memory 1MiB", 1)[1])
        self.assertFalse((self.folder / "out.npy").exists())

    def test_file_larger_than_the_budget(self) -> None:
        data = noise((1024, 512), "complex128")
        self.assert_close(self.transform(data, "axes=1 --memory 2MB"), fft.fft(data), "complex128")

    def test_one_transform_larger_than_the_budget(self) -> None:
        data = noise((1024, 512), "complex128")
        self.assert_close(self.transform(data, "--memory 4MB"), fft.fftn(data), "complex128")


if __name__ == "__main__":
    main()

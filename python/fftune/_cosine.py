"""What the cosine and sine kinds mean, beyond what a plan computes. In names, "cosine" stands for both."""

from collections.abc import Sequence

KINDS = ("dct1", "dct2", "dct3", "dct4", "dst1", "dst2", "dst3", "dst4")

# The elements of the input and of the output that SciPy's `orthogonalize` scales, by sqrt(2) and its inverse.
_ENDS: dict[str, tuple[tuple[int, ...], tuple[int, ...]]] = {
    "dct1": ((0, -1), (0, -1)),
    "dct2": ((), (0,)),
    "dct3": ((0,), ()),
    "dst2": ((), (-1,)),
    "dst3": ((-1,), ()),
}
# A forward transform is divided by this power of the period, and an inverse by the rest.
_POWERS = {"backward": 0.0, "ortho": 0.5, "forward": 1.0}


def ends(kind: str, inverse: bool) -> tuple[tuple[int, ...], tuple[int, ...]]:
    """Of the input and of the output, along each axis. Without any, `orthogonalize` makes no difference."""
    first, second = _ENDS.get(kind, ((), ()))
    return (second, first) if inverse else (first, second)


def norm_and_factor(
    kind: str, inverse: bool, lengths: Sequence[int], norm: str, orthogonalize: bool
) -> tuple[str, float | None]:
    """The norm to plan, and any factor left over. A plan orthogonalizes just if its norm is ortho."""
    if kind not in _ENDS or orthogonalize == (norm == "ortho"):
        return norm, None
    planned, period = "ortho" if orthogonalize else "backward", 1
    for length in lengths:
        period *= 2 * (length - 1 if kind == "dct1" else length)
    power = _POWERS[planned] - _POWERS[norm]
    return planned, period ** (-power if inverse else power)

"""Element types, under the words that pipelines use for them."""

import numpy as np

# Word: the name in every array library, and the bytes of an element.
_TYPES = {
    "f16": ("float16", 2),
    "bf16": ("bfloat16", 2),
    "f32": ("float32", 4),
    "f64": ("float64", 8),
    "cf16": ("complex32", 4),
    "c64": ("complex64", 8),
    "c128": ("complex128", 16),
    "i8": ("int8", 1),
    "u8": ("uint8", 1),
    "i16": ("int16", 2),
    "u16": ("uint16", 2),
    "i32": ("int32", 4),
    "i64": ("int64", 8),
    "bool": ("bool", 1),
}
NAMES = {word: name for word, (name, _) in _TYPES.items()}
BYTES = {word: size for word, (_, size) in _TYPES.items()}
WORDS = {name: word for word, name in NAMES.items()}

HALVES = ("f16", "bf16")
COMPLEX = ("cf16", "c64", "c128")
SINGLE = (*HALVES, "f32", "cf16", "c64")
FLOATING = (*SINGLE, "f64", "c128")
SMALL_INTEGERS = ("i8", "u8", "i16", "u16")
LONG_DOUBLE = ("float128", "complex256")


def real_of(word: str) -> str:
    """The precision in which SciPy computes with this type."""
    return "f32" if word in SINGLE else "f64"


def complex_of(word: str) -> str:
    return "c64" if word in SINGLE else "c128"


def promoted(first: str, second: str) -> str:
    """NumPy's type for the product of two types. The other libraries have rules of their own."""
    words = first, second
    floating = [word for word in words if word in FLOATING]
    if first == second:
        return first
    if not floating or any(word in LONG_DOUBLE for word in words):
        name = np.promote_types(name_of(first), name_of(second)).name
        return WORDS.get(name, name)
    if floating[0] in HALVES and any(word in ("bool", "i8", "u8") for word in words):
        return floating[0]
    precision = "f32" if all(word in (*SINGLE, "bool", *SMALL_INTEGERS) for word in words) else "f64"
    return complex_of(precision) if any(word in COMPLEX for word in words) else precision


def name_of(word: str) -> str:
    return NAMES.get(word, word)

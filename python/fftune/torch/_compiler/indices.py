"""Index maps: which element of an axis is meant, as a function of a pipeline's variables."""

import dataclasses
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

MOST_PIECES = 8


class Unfit(Exception):  # noqa: N818
    """A pipeline cannot say something. The text is the reason that `explain` gives."""

    step: int | None = None  # the innermost one that was being worked out


@dataclasses.dataclass(eq=False)
class Variable:
    """Counts from 0 up to `length`."""

    length: int
    is_member: bool = False  # known to count transforms, and not the points of one


class Parts(Unfit):
    """`variable` goes over the real and the imaginary part. Who owns it may read the two one by one."""

    def __init__(self, variable: Variable | None) -> None:
        super().__init__("it takes real and imaginary parts as an axis")
        self.variable = variable


class Split(Exception):  # noqa: N818
    """A reshape needs `variable` as two, of which the second has the length `inner`."""

    step: int | None = None

    def __init__(self, variable: Variable, inner: int) -> None:
        self.variable, self.inner = variable, inner


class Piece(NamedTuple):
    """The positions from `first` up to `end` are the elements start + step * position."""

    first: int
    end: int
    start: int
    step: int

    def at(self, position: int) -> int:
        return self.start + self.step * position


Terms = Mapping[Variable, int]


class Index(NamedTuple):
    """Its position is a sum of multiples of variables. Where no piece holds that, the value is never used."""

    terms: tuple[tuple[Variable, int], ...]
    pieces: tuple[Piece, ...]

    @property
    def is_total(self) -> bool:
        first, end = _span(self.terms)
        return sum(piece.end - piece.first for piece in self.pieces) == end - first

    @property
    def variable(self) -> Variable | None:
        """The one that the position is, if any."""
        return self.terms[0][0] if len(self.terms) == 1 and self.terms[0][1] == 1 else None

    @property
    def elements(self) -> tuple[int, int]:
        """The lowest, and the one after the highest."""
        ends = [piece.at(position) for piece in self.pieces for position in (piece.first, piece.end - 1)]
        return min(ends), max(ends) + 1

    def affine(self) -> tuple[int, dict[Variable, int]] | None:
        """An offset and steps that give every piece."""
        _, _, start, step = max(self.pieces, key=lambda piece: piece.end - piece.first)
        if any(one.at(p) != start + step * p for one in self.pieces for p in (one.first, one.end - 1)):
            return None
        return start, {variable: step * times for variable, times in self.terms if step}

    def through(self, pieces: Iterable[Piece]) -> "Index":
        """With its elements as the positions of these pieces."""
        return _made(self.terms, [_composed(inner, outer) for outer in pieces for inner in self.pieces])

    def within(self, first: int, end: int, shift: int = 0) -> "Index":
        return self.through([Piece(first, end, shift, 1)])

    def filled(self, length: int) -> "Index":
        """Without its gaps, if one formula gives it and stays within an axis of that length."""
        if form := self.affine():
            whole = affine(*form)
            if whole.elements[0] >= 0 and whole.elements[1] <= length:
                return whole
        return self

    def replacing(self, new: Mapping[Variable, "Index"]) -> "Index":
        if not any(variable in new for variable, _ in self.terms):
            return self
        if self.variable:
            return new[self.variable].through(self.pieces)
        parts = [(new.get(variable) or identity(variable), times) for variable, times in self.terms]
        return added(parts).through(self.pieces)

    def inverse(self, variable: Variable, lowest: int = 0) -> "Index":
        """The position, if `variable` counts the elements from `lowest`."""
        pieces = sorted(
            Piece(one.at(one.first) - lowest, one.at(one.end) - lowest, lowest - one.start, 1)
            for one in self.pieces
        )
        if any(one.step != 1 for one in self.pieces):
            raise Unfit("it reverses, repeats or skips points of a transformed axis")
        if any(one.end > after.first for one, after in zip(pieces, pieces[1:], strict=False)):
            raise Unfit("it repeats points of a transformed axis")
        return identity(variable).through(pieces)


def _span(terms: Iterable[tuple[Variable, int]]) -> tuple[int, int]:
    reaches = [(variable.length - 1) * times for variable, times in terms]
    return sum(min(reach, 0) for reach in reaches), sum(max(reach, 0) for reach in reaches) + 1


def _composed(inner: Piece, outer: Piece) -> Piece:
    first, end, start, step = inner
    if step > 0:
        first, end = max(first, -((start - outer.first) // step)), min(end, -((start - outer.end) // step))
    elif step < 0:
        first, end = (
            max(first, (start - outer.end) // -step + 1),
            min(end, (start - outer.first) // -step + 1),
        )
    elif not outer.first <= start < outer.end:
        end = first
    return Piece(first, end, outer.at(start), outer.step * step)


def _made(terms: tuple[tuple[Variable, int], ...], pieces: Iterable[Piece]) -> Index:
    """The pieces must not overlap. Neighbours that one formula gives become one."""
    merged: list[Piece] = []
    for piece in sorted(one for one in pieces if one.first < one.end):
        is_point = piece.end - piece.first == 1
        new = Piece(piece.first, piece.end, piece.at(piece.first) - piece.first, 1) if is_point else piece
        if merged and (last := merged[-1]).end == new.first:
            if all(last.at(p) == new.at(p) for p in (new.first, new.end - 1)):
                new = merged.pop()._replace(end=new.end)
            elif all(last.at(p) == new.at(p) for p in (last.first, last.end - 1)):
                new = new._replace(first=merged.pop().first)
        merged.append(new)
    if len(merged) > MOST_PIECES:
        raise Unfit(f"an axis would be read in more than {MOST_PIECES} pieces")
    return Index(terms, tuple(merged))


def affine(offset: int, steps: Terms) -> Index:
    used = [(variable, step) for variable, step in steps.items() if step and variable.length > 1]
    if len(used) == 1:  # so that the position is the variable
        return _made(((used[0][0], 1),), [Piece(0, used[0][0].length, offset, used[0][1])])
    terms = tuple(sorted(used, key=lambda term: -abs(term[1])))
    return _made(terms, [Piece(*_span(terms), offset, 1)])


def constant(element: int) -> Index:
    return affine(element, {})


def identity(variable: Variable) -> Index:
    return affine(0, {variable: 1})


def added(parts: Sequence[tuple[Index, int]]) -> Index:
    """A sum of multiples. It has no gaps, and so may lead beyond an axis where a part had one."""
    offset = 0
    steps: dict[Variable, int] = {}
    for index, times in parts:
        form = index.affine() if index.pieces else (0, {})
        if form is None:
            raise Unfit("it merges, splits or frames an axis that is read in pieces")
        offset += times * form[0]
        for variable, step in form[1].items():
            steps[variable] = steps.get(variable, 0) + times * step
    return affine(offset, steps)


def divided(index: Index, inner: int) -> tuple[Index, Index]:
    """The quotient and the remainder."""
    form = index.affine()
    if form is None:
        raise Unfit("it splits an axis that is read in pieces")
    offset, steps = form
    rest = affine(offset % inner, {variable: step for variable, step in steps.items() if step % inner})
    if rest.elements[0] >= 0 and rest.elements[1] <= inner:
        whole = {variable: step // inner for variable, step in steps.items() if step % inner == 0}
        return affine(offset // inner, whole), rest
    for variable, step in steps.items():
        if 0 < step < inner < step * variable.length and inner % step == step * variable.length % inner == 0:
            raise Split(variable, inner // step)
    raise Unfit("it reshapes across the axes of the transform")


def united(one: Index, other: Index) -> Index | None:
    """The index that is each of them wherever that is used, if there is one."""
    if one.terms != other.terms:
        return None
    pieces = list(one.pieces)
    for piece in other.pieces:
        first = piece.first
        for known in one.pieces:
            low, high = max(piece.first, known.first), min(piece.end, known.end)
            if low < high:
                if any(piece.at(p) != known.at(p) for p in (low, high - 1)):
                    return None
                pieces.append(piece._replace(first=first, end=low))
                first = high
        pieces.append(piece._replace(first=first))
    return _made(one.terms, pieces)


def used(index: Index) -> Index:
    """The position itself, wherever the index is used."""
    return _made(index.terms, [Piece(piece.first, piece.end, 0, 1) for piece in index.pieces])


def unused(index: Index) -> Index:
    """The position itself, wherever the index is not used."""
    first, end = _span(index.terms)
    edges = [first, *(edge for piece in index.pieces for edge in piece[:2]), end]
    return _made(
        index.terms, [Piece(low, high, 0, 1) for low, high in zip(edges[::2], edges[1::2], strict=True)]
    )

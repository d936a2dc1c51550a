"""Lays a pipeline out in the library's terms: a batch, axes, an input, arrays and expressions."""

import contextlib
import math
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import torch

from fftune import _layout, _types
from fftune._arrays import Shape
from fftune._draft import Draft
from fftune.torch._compiler import indices, table, values
from fftune.torch._compiler.indices import Index, Parts, Piece, Terms, Unfit, Variable
from fftune.torch._compiler.pipeline import pipeline_of
from fftune.torch._compiler.program import Program, Step
from fftune.torch._compiler.tape import Subscripts, Tape, recorded
from fftune.torch._compiler.values import REAL_OF, Value

MOST_OPERANDS = 8
MOST_WEIGHTS = 1025 * 128  # of a matrix over the bins, such as a mel filter bank
MOST_REDUCED = 4097  # points of a line
_STORED_AS = {"cf16": "f16", **REAL_OF}

# The variables that one dimension of the problem counts, the outermost first.
Dim = tuple[Variable, ...]
Address = tuple[int, int]  # the number of an input, and an offset in bytes


class Lowered(NamedTuple):
    draft: Draft
    x: Address
    arrays: tuple[Address, ...]
    scalars: tuple[float, ...]


class _Access(NamedTuple):
    """Where a read leads: so many elements on, and then along those axes that no stride can say."""

    offset: int
    steps: Terms
    mapped: list[tuple[Index, int, int]]  # with the axis's length and stride


def _word(dtype: torch.dtype) -> str:
    return _types.WORDS[str(dtype).removeprefix("torch.")]


def _access(at: Iterable[Index], shape: Shape, strides: Shape) -> _Access:
    offset, mapped = 0, []
    steps: dict[Variable, int] = {}
    for given, length, stride in zip(at, shape, strides, strict=True):
        index = given.filled(length)
        form = index.affine()
        if form is None or not index.is_total or min(form[1].values(), default=0) < 0:
            mapped.append((index, length, stride))
            continue
        offset += form[0] * stride
        for variable, step in form[1].items():
            steps[variable] = steps.get(variable, 0) + step * stride
    return _Access(offset, steps, mapped)


def _length(dim: Dim) -> int:
    return math.prod(variable.length for variable in dim)


def _along(dims: Iterable[Dim], steps: Terms) -> Shape:
    return tuple(steps.get(dim[-1], 0) if dim else 0 for dim in dims)


def _subscript(index: Index, dims: Sequence[Dim]) -> tuple[Any, ...]:
    """Segments of the library have the steps 1, 0 and -1."""
    if (form := index.affine()) and (index.is_total or abs(index.pieces[0].step) > 1):
        return form[0], _along(dims, form[1]), ()
    if any(abs(piece.step) > 1 for piece in index.pieces):
        raise Unfit("it reads an axis in pieces, and skips elements")
    return 0, _along(dims, dict(index.terms)), _segments(index)


def _segments(index: Index) -> tuple[tuple[int, int, int, int], ...]:
    return tuple((int(first), int(end), int(start), int(step)) for first, end, start, step in index.pieces)


def _compacted(index: Index) -> Index:
    """Numbers the positions that are used, from 0."""
    counts = [piece.end - piece.first for piece in index.pieces]
    return indices.used(index).through(
        Piece(piece.first, piece.end, sum(counts[:place]) - piece.first, 1)
        for place, piece in enumerate(index.pieces)
    )


class _Drafter:
    def __init__(self, program: Program, strides: Sequence[Shape]) -> None:
        self.program, self.strides, self.pipeline = program, strides, pipeline_of(program)
        self.arrays: dict[tuple[Address, str, Shape, Shape], str] = {}
        self.scalars: dict[float, str] = {}
        self._accesses: dict[Value, _Access] = {}

    def step(self, read: Value) -> Step:
        step: Step = self.program.steps[read.data]
        return step

    def access(self, read: Value) -> _Access:
        if read not in self._accesses:
            self._accesses[read] = _access(read.at, self.step(read).shape, self.strides[read.data])
        return self._accesses[read]

    def address(self, read: Value) -> Address:
        return read.data, self.access(read).offset * self.step(read).dtype.itemsize

    # The input

    def main_read(self, load: Value) -> Value:
        """The one that moves most bytes becomes the input, which the kernels read fastest."""

        def size(read: Value) -> int:
            counted = {variable for index in read.at for variable, _ in index.terms}
            return _length(tuple(counted)) * int(self.step(read).dtype.itemsize)

        reads = [
            value for value in values.walk(load) if value.op == "read" and value.type not in ("i64", "bool")
        ]
        if not reads:
            raise Unfit("its input comes from no array of real or complex numbers")
        return max(reads, key=size)

    def from_elements(self) -> tuple[Value, list[Variable], list[Index]]:
        """The load at the elements that are not zero, their variables, and which of them each position is.

        They are numbered as the input holds them if possible. Then its rolls cost nothing, nor do equal ones
        of other arrays.
        """
        load, positions = self.pipeline.load, self.pipeline.positions
        supports = [values.support(load, position) for position in positions]
        if not all(support.pieces for support in supports):
            raise Unfit("its input is zero")
        plain = [_compacted(support) for support in supports]
        as_held = list(plain)
        for index in self.main_read(load).at:
            if index.variable in positions and not index.affine():
                axis = positions.index(index.variable)
                own = supports[axis].through(index.pieces)
                if (
                    indices.used(own) == supports[axis]
                    and len(range(*own.elements)) <= positions[axis].length
                ):
                    as_held[axis] = own.within(*own.elements, -own.elements[0])
        for maps in (as_held, plain):
            with contextlib.suppress(Unfit):
                elements = [Variable(one.elements[1]) for one in maps]
                new = {
                    position: one.inverse(e)
                    for position, one, e in zip(positions, maps, elements, strict=True)
                }
                return values.replacing(load, new), elements, maps
        return load, positions, [indices.identity(position) for position in positions]

    # The dimensions

    def member_dims(self, roots: list[Value], main: Value, written: Terms) -> tuple[list[Dim], list[Dim]]:
        """The batch and the untransformed axes, before and after the transformed ones."""
        combined = self.pipeline.combined
        summed = {variable for index in (combined.at if combined else ()) for variable, _ in index.terms}
        # Two variables are one dimension only if every walk through memory takes them as one.
        walks: list[Terms] = [written]
        if combined and combined.op == "overlap":
            walks += (dict(index.terms) for index in combined.at)
        unbatched = summed | {
            variable for index, *_ in self.access(main).mapped for variable, _ in index.terms
        }
        for value in values.walk(*roots):
            if value.op == "read":
                _, steps, mapped = self.access(value)
                walks += steps, *(dict(index.terms) for index, *_ in mapped)
            elif value.op in ("index", "mask"):
                walks.append(dict(value.at[0].terms))
                unbatched.update(walks[-1])

        read = self.access(main).steps
        dims: list[Dim] = []
        for variable in sorted(
            self.pipeline.members, key=lambda one: (-written.get(one, 0), -read.get(one, 0))
        ):
            outer = dims[-1][-1] if dims else None
            if outer and all(walk.get(outer, 0) == walk.get(variable, 0) * variable.length for walk in walks):
                dims[-1] += (variable,)
            else:
                dims.append((variable,))

        # Members that lie side by side in the input stay so in the library's own arrays.
        along = [step for variable, step in read.items() if variable not in self.pipeline.members and step]
        is_large = 8 * _length(tuple(read)) > _length(tuple(self.pipeline.members)) * math.prod(self.bins())
        is_inner = [
            is_large and not combined and 0 < read.get(dim[-1], 0) < min(along, default=0) for dim in dims
        ]
        before = [dim for dim, inner in zip(dims, is_inner, strict=True) if not inner]
        batch = next((dim for dim in before if not unbatched.intersection(dim)), ())
        return [batch, *(dim for dim in before if dim != batch)], [dim for dim in dims if dim not in before]

    # The expressions

    def array(self, read: Value, dims: Sequence[Dim]) -> tuple[Any, ...]:
        _, steps, mapped = self.access(read)
        if self.step(read).dtype is torch.complex32:
            raise Unfit("it reads complex halves beside the input")
        strides = _along(dims, steps)
        shape = tuple(_length(dim) if stride else 1 for dim, stride in zip(dims, strides, strict=True))
        subscripts: tuple[Any, ...] = ()
        if mapped:
            shape, strides, subscripts = self.mapped(
                read, dims, [dim for dim in dims if any(_along([dim], steps))]
            )
        key = self.address(read), _word(self.step(read).dtype), shape, strides
        name = self.arrays.setdefault(key, f"a{len(self.arrays)}")
        return ("element", name, subscripts) if mapped else ("named", name)

    def mapped(
        self, read: Value, dims: Sequence[Dim], straight: list[Dim]
    ) -> tuple[Shape, Shape, tuple[Any, ...]]:
        """The shape, strides and subscripts of an array with these axes and the mapped ones."""
        _, steps, mapped = self.access(read)
        axes = [(indices.affine(0, {dim[-1]: 1}), _length(dim), steps[dim[-1]]) for dim in straight] + mapped
        axes.sort(key=lambda axis: -axis[2])
        subscripts = tuple(_subscript(index, dims) for index, *_ in axes)
        return tuple(axis[1] for axis in axes), tuple(axis[2] for axis in axes), subscripts

    def unmasked(self, value: Value) -> Value:
        """The library reads 0 outside its segments. A mask's bounds would make each length a new kernel."""
        if value.op != "?:" or value.inputs[0].op != "mask" or value.inputs[2].number != 0:
            return value
        mask, option, _ = value.inputs
        read = option.inputs[0] if option.op == "cast" else option
        for index, *_ in self.access(read).mapped if read.op == "read" else ():
            if indices.used(index) == mask.at[0] and all(abs(piece.step) <= 1 for piece in index.pieces):
                return option
        return value

    def tape(
        self, root: Value, dims: Sequence[Dim], x: Value | None = None, subscripts: Any = ()
    ) -> Tape | str:
        def leaf(value: Value) -> tuple[Any, ...]:
            if value is x or value.op in ("result", "combined"):
                return ("element", "x", subscripts) if subscripts else ("named", "x")
            if value.op == "scalar":
                return "named", self.scalars.setdefault(value.data, f"s{len(self.scalars)}")
            if value.op == "read":
                return self.array(value, dims)
            return value.op, _along(dims[1:], dict(value.at[0].terms)), _segments(value.at[0])

        tape = recorded(values.rebuilt(root, self.unmasked), leaf)
        return "" if [step[1:] for step in tape.steps] == [("named", "x")] else tape

    # The result

    def overlapped(
        self, combined: Value, dims: list[Dim], written: Terms
    ) -> tuple[list[Dim], dict[str, Any]]:
        """Like the next two, gives the output's dimensions and fields."""
        frame, point, sample = combined.at
        form = sample.affine()
        if not sample.variable or not sample.is_total or form is None or form[1] != {sample.variable: 1}:
            raise Unfit("it does more than crop the frames' sum")
        place = indices.added([(frame, combined.data), (point, 1)]).affine()
        assert place is not None
        kept = [dim for dim in dims[1:] if dim and dim[-1] in written]
        at = [(0, _along(dims, {dim[-1]: 1}), ()) for dim in kept] + [(-form[0], _along(dims, place[1]), ())]
        own = [dims[0], *[()] * (len(dims) - len(kept) - 2), *kept, (sample.variable,)]
        return own, {"oshape": (*map(_length, kept), sample.variable.length), "at": Subscripts(tuple(at))}

    def multiplied(
        self, combined: Value, dims: list[Dim], written: Terms
    ) -> tuple[list[Dim], dict[str, Any]]:
        matrix, inner = combined.inputs[1], combined.at[0].variable
        if matrix.op != "read" or not inner or (inner,) != dims[-1]:
            raise Unfit("it is no product of the last transformed axis with an array")
        _, steps, mapped = self.access(matrix)
        outer = [variable for variable in written if not any(variable in dim for dim in dims)]
        if (
            mapped
            or len(outer) != 1
            or any(step for one, step in steps.items() if one not in (inner, *outer))
        ):
            raise Unfit("its matrix is not the same for all transforms")
        shape = inner.length, outer[0].length
        if shape[1] > shape[0] or math.prod(shape) > MOST_WEIGHTS:
            raise Unfit("its matrix is so large that cuBLAS is faster")
        key = (
            self.address(matrix),
            _word(self.step(matrix).dtype),
            shape,
            _along([(inner,), (*outer,)], steps),
        )
        return [*dims[:-1], (*outer,)], {"matrix": self.arrays.setdefault(key, f"a{len(self.arrays)}")}

    def reduced(self, combined: Value, dims: list[Dim], written: Terms) -> tuple[list[Dim], dict[str, Any]]:
        summed = tuple(variable for index in combined.at for variable, _ in index.terms)
        if all(variable.is_member for variable in summed):
            return dims, {"reduce": combined.op, "run": _length(summed)}
        # Our kernels can combine only what one block holds.
        if len(self.bins()) > 1 or len(summed) > 1 or self.bins()[0] > MOST_REDUCED:
            raise Unfit("it reduces along a transformed axis, and not just along a short line")
        return dims, {"reduce": combined.op, "over": (dims.index(summed) - 1,)}

    def output(self, dims: list[Dim], written: Terms) -> dict[str, Any]:
        pipeline, dtype = self.pipeline, self.program.steps[-1].dtype
        word, combined = _word(dtype), pipeline.combined
        if word not in _types.FLOATING or (word not in _types.SINGLE and pipeline.precision == "f32"):
            raise Unfit(f"a pipeline in {pipeline.precision} cannot write {dtype}")
        is_complex = pipeline.kind == "c2c" or (pipeline.kind == "r2c" and not pipeline.spectrum)
        if (pipeline.store.is_complex or dtype.is_complex) and not is_complex:
            raise Unfit("it makes complex numbers of a real result")
        if combined and REAL_OF.get(combined.type, combined.type) != pipeline.precision:
            raise Unfit("it reduces in another precision")
        maps = [point.inverse(Variable(n)) for point, n in zip(pipeline.points, self.bins(), strict=True)]
        store, fields = self.tape(pipeline.store, dims), dict[str, Any]()
        if combined:
            combine = {"overlap": self.overlapped, "matrix": self.multiplied}.get(combined.op, self.reduced)
            dims, fields = combine(combined, dims, written)
        return fields | {
            "to_sizes": tuple(point.variable.length if point.variable else 1 for point in pipeline.points),
            "to_map": tuple(_segments(one) for one in maps),
            "otype": _STORED_AS.get(word, word),
            "real_output": is_complex and not dtype.is_complex,
            "store": store,
            "after": self.tape(pipeline.after, dims) if pipeline.after else "",
            "ostrides": tuple(stride or 1 for stride in _along(dims, written)),
        }

    def bins(self) -> Shape:
        """The lengths of the last transform's result."""
        *others, last = self.pipeline.lengths
        return (
            *others,
            last // 2 + 1 if self.pipeline.kind == "r2c" and not self.pipeline.spectrum else last,
        )

    def check_order(self, main: Value, written: Terms, is_collapsed: bool) -> None:
        """A kernel holds a few lines, so it cannot write neighbouring members together."""
        read = {variable: step for variable, step in self.access(main).steps.items() if step}
        first_read, first_written = (min(one, key=one.__getitem__, default=None) for one in (read, written))
        is_moved = first_written and first_written.is_member and first_written is not first_read
        is_bare = table.ROWS[self.program.steps[-1].op].kind is table.Kind.TRANSFORM
        is_small = self.pipeline.combined and self.pipeline.combined.op == "matrix"
        has_lines = any(point.terms for point in self.pipeline.points) and not is_collapsed
        if is_moved and not is_bare and not is_small and has_lines:
            raise Unfit("it transposes the result")

    def lowered(self) -> Lowered:
        pipeline, last = self.pipeline, self.program.steps[-1]
        load, elements, maps = self.from_elements()
        main, written = self.main_read(load), _access(pipeline.place, last.shape, self.program.strides).steps
        roots = [one for one in (load, pipeline.spectrum, pipeline.store, pipeline.after) if one]
        before, behind = self.member_dims(roots, main, written)

        def dims_with(variables: Iterable[Variable | None]) -> list[Dim]:
            return [*before, *((one,) if one else () for one in variables), *behind]

        dims, word = dims_with(elements), _word(self.step(main).dtype)
        _, steps, mapped = self.access(main)
        fields: dict[str, Any] = {"istrides": _along(dims, steps)}
        subscripts: tuple[Any, ...] = ()
        if mapped:
            ishape, strides, subscripts = self.mapped(
                main, dims, [d for d in dims[1:] if any(_along([d], steps))]
            )
            fields = {"ishape": ishape, "istrides": (*_along(dims[:1], steps), *strides)}
        if main.is_complex == (pipeline.kind == "r2c"):
            fields["complex_input" if main.is_complex else "real_input"] = True
        fields["load"] = self.tape(load, dims, main, subscripts)
        if pipeline.spectrum:
            fields["operation"] = "conv"
            fields["spectrum"] = self.tape(pipeline.spectrum, dims_with(pipeline.bins)) or "x"
        fields |= self.output(dims_with(point.variable for point in pipeline.points), written)
        self.check_order(main, written, "over" in fields)
        if max(len(self.arrays), len(self.scalars)) > MOST_OPERANDS:
            raise Unfit(f"a pipeline reads at most {MOST_OPERANDS} arrays beside its input")
        draft = Draft(
            shape=(*map(_length, before[1:]), *pipeline.lengths, *map(_length, behind)),
            axes=tuple(range(len(before) - 1, len(before) - 1 + len(elements))),
            batch=_length(before[0]),
            kind=pipeline.kind,
            precision=pipeline.precision,
            direction="forward" if pipeline.is_forward else "inverse",
            norm=("none", "ortho", "forward" if pipeline.is_forward else "backward")[pipeline.normalization],
            from_sizes=tuple(element.length for element in elements),
            from_map=tuple(_segments(one) for one in maps),
            itype=_STORED_AS.get(word, word),
            arrays=tuple(_declared(name, *key[1:]) for key, name in self.arrays.items()),
            scalars=tuple((name, False) for name in self.scalars.values()),
            **fields,
        )
        return Lowered(draft, self.address(main), tuple(key[0] for key in self.arrays), tuple(self.scalars))


def _declared(name: str, word: str, shape: Shape, strides: Shape) -> Any:
    return (name, word, shape) if _layout.is_packed(shape, strides) else (name, word, shape, strides)


def _as_complex(program: Program) -> Program | None:
    """The same bytes, if the result is real and its last axis is pairs."""
    last, (*outer, inner) = program.steps[-1], program.strides or (0,)
    if last.dtype not in (torch.float16, torch.float32, torch.float64) or last.shape[-1:] != (2,):
        return None
    if inner != 1 or any(stride % 2 for stride in outer):
        return None
    view = torch.ops.aten.view_as_complex.default
    step = Step(len(program.steps), view, (last,), last.shape[:-1], last.dtype.to_complex())
    return Program((*program.steps, step), tuple(stride // 2 for stride in outer))


def lower(program: Program, strides: Sequence[Shape]) -> Lowered:
    """For inputs with these strides. Raises Unfit."""
    try:
        return _Drafter(program, strides).lowered()
    except Parts:
        if whole := _as_complex(program):
            return _Drafter(whole, strides).lowered()
        raise

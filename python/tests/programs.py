"""Seeded random PyTorch programs around FFTs, as source text, so that a failure shows its program."""

import random
from collections.abc import Callable
from typing import Any

import torch

LENGTHS = (2, 3, 4, 5, 6, 7, 8, 9, 12)


class Program:
    """Each line is run as it is written, so the next one knows the shapes and types."""

    def __init__(self, seed: int, device: str = "cpu") -> None:
        self.random, self.lazily = random.Random(seed), random.Random(-seed)
        self.generator = torch.Generator().manual_seed(seed)
        self.device, self.real = device, self.random.choice([torch.float32, torch.float64, torch.float64])
        self.needs_gradients = self.random.random() < 0.5
        self.scope: dict[str, Any] = {"torch": torch, "F": torch.nn.functional, "fft": torch.fft}
        self.inputs: list[str] = []
        self.lines: list[str] = []
        self.names: list[str] = []

        pick = self.random.choice
        x = self.array([pick(LENGTHS) for _ in range(pick([1, 2, 2, 3, 3, 4]))], pick([False, True]))
        for _ in range(pick([1, 1, 2])):
            x = self.some(pick([self.transform, self.transform, self.convolution, self.frames])(self.some(x)))
        if self.random.random() < 0.3:
            x = self.reduction(x)
        if self.form(x)[1] and self.random.random() < 0.2:
            x = self.let(f"torch.view_as_real({x}.resolve_conj()) * 2")
        results = [x, *self.random.sample(self.names, pick([0, 0, 0, 1]))]
        body = "".join(f"    {line}\n" for line in [*self.lines, f"return {', '.join(results)},"])
        self.source = f"def program({', '.join(self.inputs)}):\n{body}"
        self.arguments = [self.scope[name] for name in self.inputs]
        exec(self.source, self.scope)
        self.function: Callable[..., Any] = self.scope["program"]

    def array(self, shape: list[int], is_complex: bool) -> str:
        """A new input, which may be transposed, have gaps, or be a lazy conjugate."""
        order = self.random.sample(range(len(shape)), len(shape)) if self.random.random() < 0.2 else None
        held = [shape[axis] for axis in order] if order else list(shape)
        has_gaps = bool(shape) and self.random.random() < 0.15
        dtype = self.real.to_complex() if is_complex else self.real
        x = torch.randn(
            [*held[:-1], 2 * held[-1] + 1] if has_gaps else held, dtype=dtype, generator=self.generator
        )
        x = x.to(self.device)
        x = x[..., 1::2] if has_gaps else x
        x = x.permute([order.index(axis) for axis in range(len(shape))]) if order else x
        x = x.conj() if is_complex and self.lazily.random() < 0.2 else x
        self.inputs.append(name := f"a{len(self.inputs)}")
        self.scope[name] = x.detach().requires_grad_(
            self.needs_gradients and (name == "a0" or self.random.random() < 0.6)
        )
        return name

    def let(self, expression: str) -> str:
        self.names.append(name := f"v{len(self.names)}")
        self.lines.append(f"{name} = {expression}")
        self.scope[name] = eval(expression, self.scope)
        return name

    def form(self, x: str) -> tuple[list[int], bool]:
        return list(self.scope[x].shape), self.scope[x].is_complex()

    def operand(self, x: str, is_complex: bool | None = None) -> str:
        """An input that broadcasts to x, or an earlier value of its shape."""
        shape, own = self.form(x)
        is_complex = own and self.random.random() < 0.6 if is_complex is None else is_complex
        earlier = [name for name in self.names + self.inputs if self.form(name) == (shape, is_complex)]
        if earlier and self.random.random() < 0.3:
            return self.random.choice(earlier)
        kept = shape[self.random.randrange(len(shape)) :] if self.random.random() < 0.5 else shape
        return self.array([n if self.random.random() < 0.8 else 1 for n in kept], is_complex)

    def some(self, x: str) -> str:
        for _ in range(self.random.choice([0, 1, 2, 3])):
            x = self.random.choice([self.move, self.arithmetic])(x)
        return x

    def arithmetic(self, x: str) -> str:
        forms = [
            *(
                "{x} * {y}",
                "{x} * {y}",
                "{x} + {y}",
                "{y} - {x}",
                "torch.add({x}, {y}, alpha=-2)",
                "-{x} / 3",
            ),
            *("{x} / (1 + {y}.abs())", "{x} * {x}", "{x}.abs() ** 2", "(0.1 * {x}).exp()", "1.5 - {x}"),
            *(
                "torch.where({r} > 0, {x}, 0.5)",
                "{x} * torch.arange({n}, device={x}.device)",
                "{x} * (0.5 - 2j)",
            ),
        ]
        if self.form(x)[1]:
            forms += [
                "{x}.conj() * {y}",
                "{x}.conj()",
                "{x}.real",
                "{x}.imag * {r}",
                "{y} / (4 + {x}.abs() * 1j)",
            ]
            forms += [
                "torch.view_as_complex(torch.view_as_real({x}.resolve_conj()) * {r}[..., None].contiguous())"
            ]
            forms += ["torch.view_as_real({x}.resolve_conj()).square().sum(-1)", "({x} * {x} + 9) ** 0.7"]
        else:
            forms += [
                "torch.complex({x}, {r})",
                "({x} * {x} + 1).log()",
                "F.gelu({x})",
                "{x}.sin()",
                "{x}.tanh()",
            ]
            forms += [
                "torch.polar({r} * {r}, {x})",
                "{x}.clamp(min=-0.3)",
                "({x} * {x} + 1).sqrt()",
                "{x}.sigmoid()",
            ]
        form = self.random.choice(forms)
        y, r = self.operand(x) if "{y}" in form else "", self.operand(x, False) if "{r}" in form else ""
        try:
            return self.let(form.format(x=x, y=y, r=r, n=self.form(x)[0][-1]))
        except RuntimeError:  # a view that these strides do not have
            del self.lines[-1], self.names[-1]
            return x

    def move(self, x: str) -> str:
        shape, between = self.form(x)[0], self.random.randint
        dim = self.random.randrange(len(shape))
        n, at = shape[dim], ":, " * dim
        first = between(0, n - 1)
        end = between(first + 1, n)
        widths = [0, 0] * (len(shape) - 1 - dim) + [between(0, 3), between(0, 3)]
        forms = [
            *(f"{x}[{at}{first}:{end}]", f"{x}[{at}:{end}]", f"{x}[{at}{first}::2]", f"{x}.flip({dim})"),
            *(
                f"F.pad({x}, {widths})",
                f"F.pad({x}, {widths}, value=0.5)",
                f"{x}.roll({between(-n, n)}, {dim})",
            ),
            *(
                f"fft.fftshift({x}, {dim})",
                f"fft.ifftshift({x})",
                f"fft.fftshift({x})",
                f"{x}.movedim({dim}, -1)",
            ),
            f"torch.cat(({x}[{at}:{end}], {x}[{at}{first}:]), {dim})",
            f"torch.cat(({x}[{at}{first}:], 2 * {x}[{at}:{end}]), {dim})",
            f"{x}.contiguous()",
            "assign",
        ]
        forms += [
            f"{x}.chunk(2, {dim})[-1]",
            f"{x}.repeat({[1 + (axis == dim) for axis in range(len(shape))]})",
        ]
        if len(shape) in (2, 3) and shape[-1] > 3:
            forms += [f"F.pad({x}, {widths[-2:]}, {mode!r})" for mode in ("reflect", "replicate", "circular")]
        if len(shape) > 1:
            forms += [f"{x}.select({dim}, {first})", f"{x}.flatten(0, 1)", f"{x}.flatten(-2)"]
        if len(shape) < 4:
            forms += [
                f"torch.stack(({x}, {x} * 3), {dim})",
                f"{x}.expand(2, *{shape})",
                f"{x}.unsqueeze({dim})",
            ]
            forms += [f"{x}.unflatten({dim}, (2, -1))"] * (n % 2 == 0)
        form = self.random.choice(forms)
        if form != "assign":
            return self.let(form)
        made = self.let(self.random.choice([f"torch.zeros_like({x})", f"{x}.clone()"]))
        self.lines.append(f"{made}[{at}{first}:{end}] = 2 * {x}[{at}:{end - first}]")
        exec(self.lines[-1], self.scope)
        return made

    def axes(self, x: str) -> str:
        rank = len(self.form(x)[0])
        count = self.random.randint(1, min(rank, self.random.choice([1, 2, 3])))
        dims = (
            self.random.sample(range(rank), count)
            if self.random.random() < 0.3
            else range(rank - count, rank)
        )
        sizes = [max(2, self.form(x)[0][dim] + self.random.choice([0, 0, 0, 0, -1, 3])) for dim in dims]
        return f"{sizes}, {list(dims)}"

    def norm(self) -> str:
        return repr(self.random.choice(["backward", "ortho", "forward"]))

    def transform(self, x: str) -> str:
        names = ["fftn", "ifftn", *(["irfftn", "hfftn"] if self.form(x)[1] else ["rfftn", "rfftn", "ihfftn"])]
        name, axes = self.random.choice(names), self.axes(x)
        if name in ("irfftn", "hfftn") and self.device != "cpu":
            return self.convolution(x)  # cuFFT's result for just any spectrum is not defined
        return self.let(f"fft.{name}({x}, {axes}, {self.norm()})")

    def convolution(self, x: str) -> str:
        axes, real = self.axes(x), "" if self.form(x)[1] or self.random.random() < 0.2 else "r"
        spectrum = self.let(f"fft.{real}fftn({x}, {axes}, {self.norm()})")
        for _ in range(self.random.choice([0, 1, 2])):
            gain = self.operand(spectrum, True)
            forms = ["{x} * {y}", "{x}.conj() * {y}", "{x} / (1 + {x}.abs() ** 2)", "{x} + {y}"]
            forms += ["fft.ifftshift(fft.fftshift({x}) * {y})", "fft.fftshift(fft.fftshift({x}) * {y})"]
            form = forms[2] if real and self.device != "cpu" else self.random.choice(forms)  # stays Hermitian
            spectrum = self.let(form.format(x=spectrum, y=gain))
        return self.let(f"fft.i{real}fftn({spectrum}, {axes}, {self.norm()})")

    def frames(self, x: str) -> str:
        if self.form(x)[1]:
            x = self.let(f"{x}.real")
        signal = self.let(f"{x}.flatten(1)" if len(self.form(x)[0]) > 1 else x)
        length = self.form(signal)[0][-1]
        if length < 6:
            return self.transform(x)
        size = self.random.randint(4, min(length, 9))
        window = self.let(f"1 + {self.array([size], False)} ** 2")
        framing = f"{size}, {self.random.randint(1, size // 2)}, window={window}"
        mode = self.random.choice(["reflect", "constant", "replicate"])
        spectra = self.let(f"torch.stft({signal}, {framing}, pad_mode={mode!r}, return_complex=True)")
        if self.random.random() < 0.5 or size % 2:  # PyTorch cannot compile an odd istft
            return spectra
        return self.let(f"torch.istft({spectra} * {self.operand(spectra, False)}, {framing})")

    def reduction(self, x: str) -> str:
        shape, is_complex = self.form(x)
        dims = self.random.sample(range(len(shape)), self.random.randint(1, min(2, len(shape))))
        name = self.random.choice(
            ["sum", "mean"] + ["amax", "amin"] * (not is_complex and not self.needs_gradients)
        )
        total = self.let(f"{x}.{name}({dims}, keepdim={self.random.random() < 0.5})")
        return self.let(f"({total} * {total} + 2) * 0.5") if self.random.random() < 0.5 else total

"""Calls under PyTorch's tracers, compiler and transforms."""

import pytest

import pytuned

torch = pytest.importorskip("torch")
pytestmark = pytest.mark.filterwarnings("ignore")

GOLDILOCKS = 2**64 - 2**32 + 1


def integers(*shape):
    return torch.randint(-(2**62), 2**62, shape)


def program(a, b):
    c = pytuned.matmul(a, b, alpha=2**64 - 3, addend=b[0])
    pytuned.matmul(a, b, out=c, beta=2)
    low, high = pytuned.multiply_wide(pytuned.matmul_wide(a, b)[1], c)
    c = pytuned.matmul(a, b, addend=c, modulus=[3, 5, 2**63, 7, 11])
    unsigned = low.view(torch.uint64)
    modular = pytuned.matmul(unsigned, unsigned.T, modulus=GOLDILOCKS, alpha=2**63 + 5)
    scaled = pytuned.multiply(2**64 - 1, unsigned[0], addend=-5, modulus=[[GOLDILOCKS], [7]])
    return (
        pytuned.multiply(c, high, modulus=97),
        scaled,
        pytuned.multiply(a.int(), 3, addend=a[0]),
        modular,
        pytuned.matmul(a.char(), b.short(), dtype="int32", b_bits="auto"),
    )


class Module(torch.nn.Module):
    def forward(self, a, b):
        return program(a, b)


def make_fx(function=program, **options):
    from torch.fx.experimental import proxy_tensor

    return lambda *inputs: proxy_tensor.make_fx(function, **options)(*inputs)


TRACERS = {
    "make_fx": make_fx(),
    "make_fx, symbolic": make_fx(tracing_mode="symbolic"),
    "make_fx, before dispatch": make_fx(pre_dispatch=True),
    "export": lambda *inputs: torch.export.export(Module(), inputs).module(),
    "export, strict": lambda *inputs: torch.export.export(Module(), inputs, strict=True).module(),
    "compile": lambda *_: torch.compile(program, fullgraph=True, dynamic=True, backend="aot_eager"),
    "compile to C++": lambda *_: torch.compile(program, fullgraph=True),
    "functionalize": lambda *_: torch.func.functionalize(program),
}


@pytest.mark.parametrize("tracer", TRACERS)
def test_a_trace_gives_the_product_of_other_inputs(tracer):
    traced = TRACERS[tracer](integers(6, 48), integers(48, 5))
    for rows in (6, 9) if tracer == "compile" else (6,):
        a, b = integers(rows, 48), integers(48, 5)
        assert [x.tolist() for x in traced(a, b)] == [x.tolist() for x in program(a, b)]


def test_jit_trace():
    traced = torch.jit.trace(lambda x: pytuned.multiply(pytuned.matmul(x, x), x), integers(48, 48))
    a = integers(48, 48)
    assert torch.equal(traced(a), (a @ a) * a)


def into(shape, function):
    return lambda x: function(x, x.new_ones(shape))


EDGES = {
    "numbers and an addend": lambda x: pytuned.multiply(2, 3, addend=x),
    "numbers and out": into((3,), lambda x, out: pytuned.multiply(2, 3, out=out) + x),
    "a tensor as the modulus": lambda x: (
        pytuned.matmul(x, x, modulus=x[0, 0]) + pytuned.multiply(x, x, modulus=x[0, 0])
    ),
    "a list of moduli": lambda x: pytuned.multiply(x, 5, modulus=[3, 2**63, 7]),
    "halves into out": into((3, 3), lambda x, out: pytuned.matmul_wide(x, x, out=(out, out.clone()))[1]),
    "halves that broadcast": into((3, 3), lambda x, out: pytuned.multiply_wide(x[0], -2, out=(out, out.clone()))[1]),
    "out repeats a dot product": into((2, 4), lambda x, out: pytuned.matmul(x[0], x[1], out=out, beta=1)),
    "out repeats the product": into((2, 3, 3), lambda x, out: pytuned.matmul(x, x, out=out, beta=1)),
    "out repeats a vector's": into((2, 3), lambda x, out: pytuned.matmul(x[0], x, out=out, beta=1)),
    "a float is rounded once": lambda x: pytuned.multiply((x > 0).half(), 1 + 2**-11 + 2**-30),
    "and not upwards": lambda x: pytuned.multiply((x > 0).bfloat16(), -(1 + 3 * 2**-8 - 2**-30)),
}


EDGE_TRACERS = {
    "jit.trace": torch.jit.trace,
    "make_fx": lambda function, x: make_fx(function)(x),
    "compile": lambda function, _: torch.compile(function, fullgraph=True, backend="aot_eager"),
}


@pytest.mark.parametrize("tracer", EDGE_TRACERS)
@pytest.mark.parametrize("edge", EDGES)
def test_a_trace_agrees_with_the_eager_call(tracer, edge):
    first, second = integers(2, 3, 3).abs()
    assert EDGE_TRACERS[tracer](EDGES[edge], first)(second).tolist() == EDGES[edge](second).tolist()


CHANGING = {
    "a term": lambda x, number: pytuned.multiply(x, number),
    "a modular term": lambda x, number: pytuned.multiply(x, number - 4, modulus=97),
    "a float term": lambda x, number: pytuned.multiply(x.half(), number / 3),
    "alpha": lambda x, number: pytuned.matmul(x, x, alpha=number),
    "a float alpha": lambda x, number: pytuned.matmul(x.float(), x.float(), alpha=number / 4),
    "the modulus": lambda x, number: pytuned.matmul(x, x, modulus=number),
}


@pytest.mark.parametrize("role", CHANGING)
def test_a_compiled_call_follows_a_number_that_changes(role):
    compiled, x = torch.compile(CHANGING[role], fullgraph=True, backend="aot_eager"), integers(3, 3) % 50
    for number in (2, 3, 5, 7):
        assert torch.equal(compiled(x, number), CHANGING[role](x, number))


def test_a_trace_refuses_an_out_of_another_shape():
    with pytest.raises(ValueError, match="out has the shape"):
        make_fx(into((5, 3), lambda x, out: pytuned.matmul(x[:1], x, out=out)))(integers(3, 3))


def test_the_operators_pass_opcheck():
    from pytuned import _operators  # noqa: F401

    a, ops = integers(4, 4), torch.ops.pytuned
    options = (torch.int64, 2, 1, 97, None, "full", 0, 0, None, None)
    torch.library.opcheck(ops.matmul, (integers(3, 4, 4), a.T, a[0], None, *options))
    torch.library.opcheck(ops.matmul, (a[0], a[1], None, None, torch.int64, 1, 0, *options[3:]))
    torch.library.opcheck(ops.matmul_wide, (a, a[0], torch.int64, *options[6:]))
    torch.library.opcheck(ops.multiply, (a.T, a[0], a[:, :1], None, torch.int64, 97, None))
    moduli = torch.tensor([3, 5, 7, 11])
    torch.library.opcheck(ops.matmul_with_moduli, (a, a, None, moduli, torch.int64, 1, 0, None, *options[4:]))
    torch.library.opcheck(ops.multiply_with_moduli, (a, a, None, moduli, torch.int64, None, None))
    torch.library.opcheck(ops.multiply_wide, (a, a.T, torch.int64, None))


@pytest.mark.parametrize("shapes", [((4,), (4,)), ((4,), (2, 4, 5)), ((2, 3, 4), (4,)), ((3, 4), (2, 1, 4, 5))])
@pytest.mark.parametrize("dims", [(0, 0, 0), (-1, None, None), (None, 1, 0), (None, None, -1)])
def test_vmap_of_matmul(shapes, dims):
    shapes = (*shapes, (integers(*shapes[0]) @ integers(*shapes[1])).shape[-1:])
    inputs = [
        integers(*shape) if dim is None else integers(7, *shape).movedim(0, dim)
        for shape, dim in zip(shapes, dims, strict=True)
    ]
    ours = torch.vmap(lambda a, b, c: pytuned.matmul(a, b, addend=c), dims)(*inputs)
    assert torch.equal(ours, torch.vmap(lambda a, b, c: a @ b + c, dims)(*inputs))


def test_vmap_of_wide_and_many_modular_products():
    a, b = integers(3, 4), integers(4, 2)
    assert torch.equal(torch.vmap(pytuned.matmul_wide, (0, None))(a, b)[1], pytuned.matmul_wide(a, b)[1])
    rows = torch.vmap(lambda row: pytuned.matmul(row, b, modulus=[5, 7]))(a)
    assert torch.equal(rows, pytuned.matmul(a, b, modulus=[5, 7]))
    rows = torch.vmap(lambda row: pytuned.matmul(row, b, modulus=torch.tensor(8), c_bits=3))(a)
    assert torch.equal(rows, a @ b % 8)


@pytest.mark.parametrize("wide", [pytuned.matmul_wide, pytuned.multiply_wide])
def test_traced_halves_may_differ_in_sign_and_are_refused_together(wide):
    from torch.fx.experimental import proxy_tensor

    a, low, high = integers(3, 3), torch.zeros(3, 3, dtype=torch.uint64), integers(3, 3)
    trace = proxy_tensor.make_fx(lambda a, low, high: wide(a, a, out=(low, high)))
    with pytest.raises(ValueError, match="high has the shape"):
        trace(a, low, high[1:])
    assert not low.view(torch.int64).any()
    trace(a, low, high)
    assert torch.equal(torch.stack([low.view(torch.int64), high]), torch.stack(wide(a, a)))


def test_vmap_of_multiply():
    x, y = integers(3, 5), integers(3)
    assert torch.equal(torch.vmap(pytuned.multiply, (1, None))(x, y), x.T * y)
    assert torch.equal(torch.vmap(lambda v: pytuned.multiply(v, x, addend=1))(y), y[:, None, None] * x + 1)
    assert torch.equal(torch.vmap(pytuned.multiply_wide, (1, None))(x, y)[0], x.T * y)


def test_what_a_transform_cannot_do_is_refused_with_its_reason():
    x = torch.ones(2, 2)
    with pytest.raises(ValueError, match="requires gradients"):
        torch.func.grad(lambda a: pytuned.matmul(a, a).sum())(x)
    with pytest.raises(ValueError, match="tangent"):
        torch.func.jvp(lambda a: pytuned.matmul(a, a), (x,), (x,))
    with pytest.raises(TypeError, match="default runtime"):
        torch.vmap(pytuned.Runtime().multiply)(x, x)


def test_a_compiled_program_runs_in_cuda_graphs(torch_cuda):
    def with_workspace(a, b):
        return (*program(a, b[:, :5]), pytuned.matmul(a, b, variant="residues" if a.is_cuda else None))

    compiled = torch.compile(with_workspace, fullgraph=True, mode="reduce-overhead")
    for _ in range(4):  # it warms up, records and replays
        a, b = integers(200, 480), integers(480, 150)
        results = [x.tolist() for x in compiled(a.cuda(), b.cuda())]
        assert results == [x.tolist() for x in with_workspace(a, b)]

"""Streams, graphs and allocators of the array libraries, on a GPU."""

import gc
import os
import subprocess
import sys

import numpy as np
import pytest
from arrays import assert_same, exact, values

import pytuned

MIB = 2**20


def test_a_prepared_tensor_follows_its_changes(torch_cuda, rng):
    a, w = (torch_cuda.asarray(values(rng, (128, 128), "int64")) for _ in range(2))
    prepared = pytuned.prepare(w)
    for change in (lambda: None, lambda: w.add_(1), lambda: pytuned.matmul(a, prepared, out=w, variant="residues")):
        change()
        assert_same(pytuned.matmul(a, prepared, variant="residues"), exact(a, w, "int64"))
    assert prepared.memory_bytes > 0


def test_a_prepared_tensor_follows_its_storage(torch_cuda, torch, rng):
    a, w = (torch_cuda.asarray(values(rng, (2048, 2048), "int64")) for _ in range(2))
    prepared = pytuned.prepare(w)
    for refresh in (lambda: None, lambda: prepared.refresh_rows(0, 1), lambda: None):
        w.set_(w + 1)
        torch.cuda.empty_cache()
        refresh()
        assert torch.equal(pytuned.matmul(a, prepared, variant="residues"), pytuned.matmul(a, w))
        assert prepared.memory_bytes > 0


def test_a_convolution_takes_smaller_pieces_where_memory_is_short(torch_cuda, torch):
    from pytuned.torch import install, uninstall

    images, weights = torch.randint(2**62, (16, 16, 128, 128)), torch.randint(2**62, (2, 16, 1, 15))
    expected = torch.nn.functional.conv2d(images, weights)
    on_gpu = images.cuda(), weights.cuda()
    torch.cuda.empty_cache()
    allowed_bytes = torch.cuda.memory_reserved() + (128 << 20)
    torch.cuda.set_per_process_memory_fraction(allowed_bytes / torch.cuda.mem_get_info()[1])
    install()
    try:
        assert torch.equal(torch.nn.functional.conv2d(*on_gpu).cpu(), expected)
    finally:
        uninstall()
        torch.cuda.set_per_process_memory_fraction(1.0)


@pytest.mark.parametrize("inference", [False, True])
def test_a_refresh_of_one_change_does_not_hide_another(torch_cuda, torch, rng, inference):
    with torch.inference_mode(inference):
        a, w = (torch_cuda.asarray(values(rng, (128, 128), "int64")).clone() for _ in range(2))
        prepared = pytuned.prepare(w)
        pytuned.matmul(a, prepared, variant="residues")
        w.add_(1)
        w[5] = 7
        prepared.refresh_rows(5, 1)
        assert_same(pytuned.matmul(a, prepared, variant="residues"), exact(a, w, "int64"))


def test_checking_finds_a_prepared_array_that_has_changed(cupy):
    pytuned.configure(mode="lookup", check=True)
    w = cupy.asarray(np.ones((128, 128), "int64"))
    prepared = pytuned.prepare(w)
    for _ in range(2):
        pytuned.matmul(w, prepared, variant="residues")
    w.set(np.full((128, 128), 2, "int64"))
    with pytest.raises(ValueError, match="has changed"):
        pytuned.matmul(w, prepared, variant="residues")


def test_a_graph_outlives_its_prepared_operand(torch_cuda, torch, rng):
    a, w = (torch_cuda.asarray(values(rng, (128, 128), "int64")) for _ in range(2))
    prepared, graph = pytuned.prepare(w), torch.cuda.CUDAGraph()
    pytuned.matmul(a, prepared, variant="residues")
    with torch.cuda.graph(graph):
        c = pytuned.matmul(a, prepared, variant="residues")
    del prepared
    pytuned.release_memory()
    others = [pytuned.prepare(a) for _ in range(8)]
    for other in others:
        pytuned.matmul(a, other, variant="residues")
    graph.replay()
    assert_same(c, exact(a, w, "int64"))


def test_deleted_graphs_hold_no_memory(torch_cuda, torch):
    a = torch.ones(4096, 4096, dtype=torch.int64, device="cuda")

    def free_bytes_after(graphs):
        for _ in range(graphs):
            graph = torch.cuda.CUDAGraph()
            with torch.cuda.graph(graph):
                c = pytuned.matmul(a, a)
            graph.replay()
            assert c[5, 7].item() == 4096
            del graph, c
        gc.collect()
        torch.cuda.empty_cache()
        pytuned.release_memory()
        return torch.cuda.mem_get_info()[0]

    pytuned.matmul(a, a)
    assert free_bytes_after(0) - free_bytes_after(3) < 64 * MIB


def test_memory_that_idles_in_the_allocator_counts(torch_cuda, torch):
    a = torch.ones(4096, 4096, dtype=torch.int64, device="cuda")
    roomy = pytuned.Runtime(mode="lookup").explain(a, a)
    torch.empty(torch.cuda.mem_get_info()[0] - 33 * MIB, dtype=torch.uint8, device="cuda")
    try:
        assert pytuned.explain(a, a) == roomy
        assert pytuned.matmul(a, a)[5, 7].item() == 4096
        pytuned.configure(mode="tune")
        pytuned.matmul(a, a)
        assert pytuned.explain(a, a).origin == "tuned"
    finally:
        torch.cuda.empty_cache()


def test_arrays_in_host_visible_memory_keep_their_stream(cupy):
    pinned = cupy.cuda.alloc_pinned_memory(64 * 64 * 8)
    memory = cupy.cuda.UnownedMemory(pinned.ptr, 64 * 64 * 8, pinned, cupy.cuda.Device().id)
    a = cupy.ndarray((64, 64), "int64", cupy.cuda.MemoryPointer(memory, 0))
    fill = cupy.RawKernel(
        'extern "C" __global__ void fill(long long* a, long long value) {'
        "  for (long long start = clock64(); clock64() - start < 100000000;) {}"
        "  a[blockIdx.x * 64 + threadIdx.x] = value; }",
        "fill",
    )
    with cupy.cuda.Stream(non_blocking=True):
        for value in (0, 1):
            fill((64,), (64,), (a, np.int64(value)))
            assert (pytuned.matmul(a, a).get() == 64 * value).all()


def test_capture_under_the_stream_ordered_allocator(torch_cuda):
    program = """if True:
        import torch, pytuned
        a, graph = torch.ones(1024, 1024, dtype=torch.int64, device="cuda"), torch.cuda.CUDAGraph()
        with torch.cuda.graph(graph):
            c = pytuned.matmul(a + 1, a, variant="residues")
        a.fill_(2)
        graph.replay()
        assert (c == 6 * 1024).all()
    """
    environment = os.environ | {"PYTORCH_CUDA_ALLOC_CONF": "backend:cudaMallocAsync"}
    assert subprocess.run([sys.executable, "-c", program], env=environment, timeout=100).returncode == 0

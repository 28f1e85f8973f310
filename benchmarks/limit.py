"""The least time that an exact product could take on an H100 or H200."""

import math

from problems import Problem

INT8_OPERATIONS_PER_MS = 1700e9
LAUNCH_MS = 0.0025


def _residues(span_bits: float) -> int:
    """How many coprime moduli of up to 256 it takes to tell so many bits."""
    count, product = 0, 1
    for modulus in range(256, 1, -1):
        if math.log2(product) < span_bits and math.gcd(modulus, product) == 1:
            count, product = count + 1, product * modulus
    return count


def int8_products(problem: Problem) -> int:
    """For each of the problem's: those of long multiplication, or one for each residue, whichever are fewer."""
    a, b, c = (8 * dtype.itemsize for dtype in problem.dtypes)
    if problem.modulus:
        a = b = (problem.modulus - 1).bit_length()
        c = 2 * a + 8
    limbs = sum(i + j < c for i in range(0, a, 8) for j in range(0, b, 8))
    return min(limbs, _residues(a + b - 1 + math.log2(problem.k)))


def limit_ms(problem: Problem, copied_bytes_per_ms: float) -> float:
    operations = 2 * problem.batch * problem.m * problem.n * problem.k * int8_products(problem)
    return max(problem.operand_bytes / copied_bytes_per_ms, operations / INT8_OPERATIONS_PER_MS, LAUNCH_MS)

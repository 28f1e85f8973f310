"""A small convolutional network with public weights, on an image that is split into two additive shares modulo 2^64.

Linear layers work on each share alone. Squaring, the activation here, takes a random pair (r, r^2) from a dealer.
"""

import sys

import torch
from torch.nn import functional

import pytuned.torch

DEVICE = "cuda" if torch.cuda.is_available() else "cpu"
Shares = list[torch.Tensor]


def small(*shape: int) -> torch.Tensor:
    return torch.randint(-8, 8, shape, device=DEVICE)


def split(secret: torch.Tensor) -> Shares:
    mask = torch.empty_like(secret).random_(-(2**63), None)  # a real protocol needs a cryptographic generator
    return [mask, secret - mask]


def square(x: Shares) -> Shares:
    r = split(x[0])[0]
    r_shares, squared_shares = split(r), split(r * r)
    opened = (x[0] - r_shares[0]) + (x[1] - r_shares[1])
    shares = [2 * opened * share + squared for share, squared in zip(r_shares, squared_shares, strict=True)]
    return [shares[0] + opened * opened, shares[1]]


def main() -> int:
    pytuned.torch.install()
    images, filters, weights = small(4, 3, 16, 16), small(8, 3, 3, 3), small(10, 8 * 8 * 8)

    def first_layer(x: torch.Tensor) -> torch.Tensor:
        return functional.conv2d(x, filters, stride=2, padding=1)

    def second_layer(x: torch.Tensor) -> torch.Tensor:
        return functional.linear(x.flatten(1), weights)

    scores = [second_layer(share) for share in square([first_layer(share) for share in split(images)])]
    is_right = torch.equal(scores[0] + scores[1], second_layer(first_layer(images) ** 2))
    print("The shares add up to the plain result." if is_right else "The shares are wrong.")
    return 0 if is_right else 1


if __name__ == "__main__":
    sys.exit(main())

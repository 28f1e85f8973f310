"""An exact int64 product of DTensors under every sharding: torchrun --nproc-per-node=2 examples/sharded_product.py"""

import itertools
import os
import sys

import torch
from torch import distributed
from torch.distributed.tensor import Replicate, Shard, distribute_tensor, init_device_mesh

import pytuned.torch


def main() -> int:
    pytuned.torch.install()
    device = "cuda" if torch.cuda.device_count() >= int(os.environ["LOCAL_WORLD_SIZE"]) else "cpu"
    distributed.init_process_group("nccl" if device == "cuda" else "gloo")
    mesh = init_device_mesh(device, (distributed.get_world_size(),))

    torch.manual_seed(1)  # the same operands in every process
    a, b = torch.randint(-(2**62), 2**62, (33, 21)), torch.randint(-(2**62), 2**62, (21, 17))
    expected = (a[:, :, None] * b).sum(1)
    wrong = 0
    for of_a, of_b in itertools.product([Shard(0), Shard(1), Replicate()], repeat=2):
        c = distribute_tensor(a, mesh, [of_a]) @ distribute_tensor(b, mesh, [of_b])
        is_right = torch.equal(c.full_tensor().cpu(), expected)
        wrong += not is_right
        if distributed.get_rank() == 0:
            print(f"{of_a} @ {of_b} = {c.placements[0]}: {'exact' if is_right else 'WRONG'}")
    distributed.barrier()  # gloo aborts if its threads still hold tensors at exit
    distributed.destroy_process_group()
    return wrong


if __name__ == "__main__":
    sys.exit(main())

"""
A small transformer that really computes, fed by a DataLoader: transformer.py WORKERS CONTROL
CONTROL is a JSON file that is read in each step, such as {"fault": "loader", "ranks": [1], "size": 0.05}.
"""

import gc
import json
import os
import pathlib
import sys
import time

import torch
import torch.distributed as dist
from torch import nn

WORDS, LENGTH, WIDTH = 500, 32, 64
workers, control = int(sys.argv[1]), pathlib.Path(sys.argv[2])


def planted(name):
    order = json.loads(control.read_text())
    return order["size"] if order.get("fault") == name and int(os.environ["RANK"]) in order["ranks"] else 0


class Sentences(torch.utils.data.Dataset):
    def __len__(self):
        return 4096

    def __getitem__(self, index):
        time.sleep(planted("loader"))
        return (torch.arange(LENGTH + 1) * (index + 1)) % WORDS


def tidy_up():
    gc.collect()


def main():
    torch.set_num_threads(1)
    dist.init_process_group("gloo")
    layers = [nn.TransformerEncoderLayer(WIDTH, 4, 4 * WIDTH, batch_first=True) for _ in range(2)]
    model = nn.Sequential(nn.Embedding(WORDS, WIDTH), *layers, nn.Linear(WIDTH, WORDS))
    model = nn.parallel.DistributedDataParallel(model)
    optimizer = torch.optim.AdamW(model.parameters())
    sampler = torch.utils.data.DistributedSampler(Sentences())
    loader = torch.utils.data.DataLoader(Sentences(), 8, sampler=sampler, num_workers=workers)
    for epoch in range(10**6):
        sampler.set_epoch(epoch)
        for step, words in enumerate(loader):
            loss = nn.functional.cross_entropy(model(words[:, :-1]).transpose(1, 2), words[:, 1:])
            optimizer.zero_grad()
            loss.backward()
            optimizer.step()
            if planted("collect") and step % planted("collect") == 0:
                tidy_up()
            if step == 3:
                pathlib.Path(f"{control}.started").touch()


if __name__ == "__main__":
    main()

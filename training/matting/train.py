"""Train the matting network for a set time, on scenes that the other cores make meanwhile. See docs/training.md."""

import argparse
import multiprocessing
import os
import pickle
import tempfile
import time
import traceback
from collections import defaultdict
from collections.abc import Callable, Iterator
from itertools import cycle
from pathlib import Path

import cv2
import torch
from threadpoolctl import threadpool_limits

from training.matting.batches import Pool
from training.matting.network import Network, save
from training.matting.objective import Optimiser, loss_of
from training.matting.samples import Sample, Sampler

_WAITING = 64
"""Workers pause while this many of their files wait to be read."""
_WIDE = 288
"""Pixels to a side of the crops in every other batch on a CPU."""
_HEAD_START = 200
"""Patches that are taken in however little they have been used."""


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that holds photographs/ and renders/")
    parser.add_argument("checkpoint", type=Path, help="the file to write")
    parser.add_argument("--minutes", type=float, default=8, help="for everything, from now")
    parser.add_argument("--resume", type=Path, help="a checkpoint to start from")
    parser.add_argument("--rate", type=float, default=1, help="scales the peak learning rate")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--batch", type=int, default=32)
    parser.add_argument("--crop", type=int, default=256, help="pixels; a multiple of 32")
    parser.add_argument("--reuse", type=float, default=6, help="the least number of crops to draw from each patch")
    parser.add_argument("--pool", type=int, default=2000, help="patches kept on the device, at 2.5 MB each")
    parser.add_argument("--workers", type=int, default=max((os.cpu_count() or 1) - 1, 1))
    parser.add_argument("--sam", default="facebook/sam2.1-hiera-tiny", help="the model's name or folder")
    options = parser.parse_args()
    end = time.monotonic() + 60 * options.minutes
    with tempfile.TemporaryDirectory() as scratch:
        workers = [
            multiprocessing.Process(target=_work, args=(options.data, Path(scratch), options.seed * 1000 + index))
            for index in range(options.workers)
        ]
        for worker in workers:
            worker.start()
        try:
            _train(options, Path(scratch), end)
        finally:
            for worker in workers:
                worker.kill()
                worker.join()


def _work(data: Path, folder: Path, stream: int) -> None:
    cv2.setNumThreads(1)
    threadpool_limits(1)
    sampler = Sampler(data)
    for seed in range(stream << 32, stream + 1 << 32):
        while len(list(folder.iterdir())) > _WAITING:
            time.sleep(0.2)
        try:
            samples = sampler.samples(seed)
        except (ValueError, cv2.error):  # a degenerate scene is not worth the run
            traceback.print_exc(limit=-1)
            continue
        partial = folder / f"{seed}.partial"
        partial.write_bytes(pickle.dumps(samples, 5))
        partial.rename(partial.with_suffix(".ready"))


def _arrivals(folder: Path, waiting: dict[int, list[Sample]], size: int) -> Iterator[list[Sample]]:
    """Groups of `size` new samples that SAM sees at the same size."""
    for path in sorted(folder.glob("*.ready"))[:size]:
        for sample in pickle.loads(path.read_bytes()):
            waiting[len(sample.picture)].append(sample)
            if len(waiting[len(sample.picture)]) == size:
                yield waiting.pop(len(sample.picture))
        path.unlink()


def _train(options: argparse.Namespace, folder: Path, end: float) -> None:
    from training.matting.segmenter import Segmenter  # slow to import, so the workers start first

    torch.manual_seed(options.seed)
    torch.set_num_threads(1)
    torch.set_float32_matmul_precision("high")
    device = torch.device("cuda" if torch.cuda.is_available() else "cpu")
    network, pool, segmenter = Network(), Pool(options.pool, device), Segmenter(options.sam, device)
    if options.resume:
        network.load_state_dict(torch.load(options.resume, map_location="cpu"))
    optimiser = Optimiser(network.to(device, memory_format=torch.channels_last))
    error, waiting = torch.zeros((), device=device), defaultdict(list)

    def take_in() -> None:
        for samples in _arrivals(folder, waiting, options.batch if device.type == "cuda" else 2):
            patches = torch.cat([torch.from_numpy(sample.patches).to(device) for sample in samples])
            patches = torch.cat([patches, segmenter.logits(samples).half()], 1)
            pool.add(patches[patches.isfinite().flatten(1).all(1)])

    # Small crops are more varied for their cost, but alone they teach the network to lean on their borders.
    wide = [(options.batch * options.crop**2 // _WIDE**2 + 1, _WIDE)] * (device.type == "cpu")
    shapes = cycle([(options.batch, options.crop), *wide])

    def step() -> None:
        inputs, truth = pool.batch(*next(shapes))
        network.zero_grad()
        with torch.autocast(device.type, torch.bfloat16, cache_enabled=False):
            outputs = network(*inputs)
        loss, absolute = loss_of(*outputs, truth)
        loss.backward()
        optimiser.step()
        error.lerp_(absolute, 0.005)

    while pool.added < options.batch:
        take_in()
        time.sleep(0.05)
    repeats, run = (12, _captured(step)) if device.type == "cuda" else (1, step)
    start, steps, reports = time.monotonic(), 0, 0
    while (done := (time.monotonic() - start) / (end - start)) < 1:
        optimiser.rate.fill_(options.rate * min((steps + 1) / 300, 1, (1 - done) / 0.8))
        if options.batch < 16 and (options.resume or steps == 300):  # its statistics are too noisy to normalise by
            network.eval()
        for _ in range(repeats):
            run()
        steps += repeats
        if steps * options.batch > options.reuse * (pool.added - _HEAD_START):
            take_in()
        if done * 16 >= reports:
            reports += 1
            print(f"{end - time.monotonic():.0f} s left: {steps} steps, {pool.added} patches, error {error:.5f}")
            save(network, options.checkpoint)
    save(network, options.checkpoint)


def _captured(step: Callable[[], None]) -> Callable[[], None]:
    """`step` as a CUDA graph. The network is so small that launching its kernels one by one would take most time."""
    torch.backends.cudnn.benchmark = True
    stream, graph = torch.cuda.Stream(), torch.cuda.CUDAGraph()
    stream.wait_stream(torch.cuda.current_stream())
    with torch.cuda.stream(stream):
        for _ in range(3):
            step()
    torch.cuda.synchronize()
    with torch.cuda.graph(graph, stream=stream):
        step()
    torch.backends.cudnn.benchmark = False
    return graph.replay


if __name__ == "__main__":
    main()

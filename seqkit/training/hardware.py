"""What `auto` means for the precision and the thread count."""

import ctypes
import platform
import time
from collections.abc import Iterator
from contextlib import contextmanager

import psutil
import torch

from seqkit.config import TrainConfig
from seqkit.cores import usable_cores
from seqkit.training import ranks


def precision_for(config: TrainConfig, device: torch.device) -> str:
    """`auto` asks for real bf16 instructions: emulated, it is slower than float32."""
    if config.precision != "auto":
        return config.precision
    if device.type == "cuda":
        return "bf16" if torch.cuda.is_bf16_supported(including_emulation=False) else "fp32"
    features = torch.cpu.get_capabilities() if device.type == "cpu" else {}
    allowed = torch.backends.cpu.get_cpu_capability() == "AVX512"  # the environment can cap it
    if allowed and (features.get("avx512_bf16") or features.get("amx_bf16")):
        return "bf16"
    return "int16" if features.get("avx2") else "fp32"


@contextmanager
def keeping_freed_memory() -> Iterator[None]:
    """Stop glibc from handing each step's buffers back to the system, to fault them in again."""
    if platform.libc_ver()[0] != "glibc":
        yield
        return
    libc, trim_threshold, mmap_threshold = ctypes.CDLL(None), -1, -3  # from malloc.h
    libc.mallopt(mmap_threshold, 2**28)
    libc.mallopt(trim_threshold, 2**29)
    try:
        yield
    finally:
        # glibc cannot go back to adapting these, so they get the most that it would adapt them to.
        libc.mallopt(mmap_threshold, 2**25)
        libc.mallopt(trim_threshold, 2**26)
        libc.malloc_trim(0)


class Threads:
    """Sets torch's thread count while training, and with `auto` follows the machine's load.

    torch's threads wait for each other many times a step, so one that shares its core with
    another process holds all of them up. Fewer threads are then much faster.
    """

    _SECONDS_BETWEEN_LOOKS = 0.25

    def __init__(self, config: TrainConfig) -> None:
        sharers = ranks.on_this_machine()
        self._follow = config.threads == "auto" and sharers == 1
        self._most = (
            max(1, usable_cores() // sharers) if config.threads == "auto" else config.threads
        )
        process = psutil.Process()
        everywhere = list(range(psutil.cpu_count() or 1))
        self._cpus = process.cpu_affinity() if hasattr(process, "cpu_affinity") else everywhere
        self._last = self._sample()

    def __enter__(self) -> Threads:
        self._before = torch.get_num_threads()
        torch.set_num_threads(self._most)
        return self

    def __exit__(self, *_: object) -> None:
        torch.set_num_threads(self._before)

    def adapt(self) -> None:
        if not self._follow or time.monotonic() - self._last[0] < self._SECONDS_BETWEEN_LOOKS:
            return
        before, self._last = self._last, self._sample()
        taken = (self._last[1] - before[1]) / (self._last[0] - before[0])
        threads = max(1, min(self._most, round(len(self._cpus) - taken)))
        if threads != torch.get_num_threads():
            torch.set_num_threads(threads)

    def _sample(self) -> tuple[float, float]:
        """The time now, and the CPU seconds that other processes have had on our cores."""
        times = [t for cpu, t in enumerate(psutil.cpu_times(percpu=True)) if cpu in self._cpus]
        busy = sum(t.user + t.system + getattr(t, "nice", 0) for t in times)
        return time.monotonic(), busy - time.process_time()

"""Separate random streams, so that no goal is ever drawn from the same numbers as a training episode."""

import zlib

import numpy as np


def derive_seed(stream: str, *counters: int) -> int:
    """A 63-bit seed that depends only on the stream's name and the counters."""
    sequence = np.random.SeedSequence(zlib.crc32(stream.encode()), spawn_key=counters)
    return int(sequence.generate_state(1, np.uint64)[0]) >> 1

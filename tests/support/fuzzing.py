"""Changes a few bytes of a file. OSTEO_FUZZ_ROUNDS sets how often a test does that."""

import os
import re

ROUNDS = int(os.environ.get("OSTEO_FUZZ_ROUNDS", "150"))
WORDS = [
    b"",
    b"-1",
    b"0",
    b"4000000000",
    b"1e999",
    b"nan",
    b"1/",
    b"\\\n",
    b"\n",
    b"\xff\xff\xff\x7f",
    b"\0",
]


def mutated(data, chance):
    numbers = [match.span() for match in re.finditer(rb"[\d.]+", data)]
    start = chance.randrange(len(data) + 1)
    end = start + chance.choice([0, 1, 1, 4, 40, len(data)])
    if numbers and chance.random() < 0.5:
        start, end = chance.choice(numbers)
    new = chance.choice([chance.choice(WORDS), chance.randbytes(min(end - start, 40))])
    return data[:start] + new + data[end:]

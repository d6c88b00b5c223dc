"""One core's peaks, with the kernels' own vectors: arithmetic, division and memory bandwidth."""

import timeit

from vif_saa.fusion.memory import WIDE, load_wide, new_plane, store_wide
from vif_saa.fusion.simd import splat
from vif_saa.jit import vector_kernel

REPEATS = 1_000_000


@vector_kernel
def multiply_add(plane):
    a, b, c = load_wide(plane, 0, 0), load_wide(plane, 1, 0), load_wide(plane, 2, 0)
    for _ in range(REPEATS):
        a, b, c = a * 0.5 + 1, b * 0.5 + 1, c * 0.5 + 1
    store_wide(plane, 0, 0, a + b + c)


@vector_kernel
def divide(plane):
    a, b, c = load_wide(plane, 0, 0) + 1, load_wide(plane, 1, 0) + 1, load_wide(plane, 2, 0) + 1
    for _ in range(REPEATS):
        a, b, c = 3 / a, 3 / b, 3 / c
    store_wide(plane, 0, 0, a + b + c)


@vector_kernel
def read(plane):
    a = b = load_wide(plane, 0, 0)
    for i in range(REPEATS):
        a, b = a + load_wide(plane, i & 7, 0), b + load_wide(plane, i & 7, WIDE)
    store_wide(plane, 0, 0, a + b)


@vector_kernel
def write(plane):
    for i in range(REPEATS):
        store_wide(plane, i & 7, 0, splat(i))
        store_wide(plane, i & 7, WIDE, splat(i))


@vector_kernel
def copy(source, target):
    for y in range(source.shape[0]):
        for x in range(0, source.shape[1], WIDE):
            store_wide(target, y, x, load_wide(source, y, x) + 1)


def best(function, *arguments):
    return min(timeit.repeat(lambda: function(*arguments), number=1, repeat=30))


def peaks():
    """Return what a core does in a second. Bytes go to and from the first-level cache."""
    jobs = {
        "operations": (multiply_add, 6 * WIDE),
        "divisions": (divide, 3 * WIDE),
        "read": (read, 8 * WIDE),
        "written": (write, 8 * WIDE),
    }
    return {
        name: amount * REPEATS / best(kernel, new_plane(8, 2 * WIDE))
        for name, (kernel, amount) in jobs.items()
    }


def main():
    for name, rate in peaks().items():
        print(f"{name}: {rate / 1e9:.0f} G a second")
    for width, height in ((640, 128), (640, 512), (1920, 1080), (3840, 2160)):
        planes = new_plane(height, width), new_plane(height, width)
        planes[0].fill(1)
        rate = 8 * width * height / best(copy, *planes)
        print(f"copy of a {width}x{height} plane: {rate / 1e9:.0f} GB/s, read plus written")


if __name__ == "__main__":
    main()

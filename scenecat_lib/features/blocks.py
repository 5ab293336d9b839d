"""Split an image into blocks, which turns a global descriptor into a local one."""

from collections.abc import Callable

import numpy as np

from scenecat_lib.validation import check_integer


def split_blocks(
    array: np.ndarray, block: int | None = None, grid: int = 1, least: int = 1
) -> np.ndarray:
    """Split an array into equal, non-overlapping blocks.

    Rows at the bottom and columns at the right that fill no complete block are dropped.

    Explained in ``2_representation/1_local_global``.

    Args:
        array: Array of shape (rows, cols, ...).
        block: Side of a square block in pixels, so a larger image has more blocks; None uses
            `grid`.
        grid: Number of blocks along each side, for any image size. It must be 1 if `block` is
            given.
        least: Minimum side of a block in pixels.

    Returns:
        A view of shape (block_rows, block_cols, height, width, ...).

    Examples:
        >>> split_blocks(np.zeros((70, 100)), block=32).shape
        (2, 3, 32, 32)
        >>> split_blocks(np.zeros((70, 100)), grid=4).shape
        (4, 4, 17, 25)
    """
    rows, cols = array.shape[:2]
    grid = check_integer("grid", grid, 1)
    if block is None:
        height, width, min_side = rows // grid, cols // grid, grid * least
    elif grid != 1:
        raise ValueError("pass either block (a size in pixels) or grid (a count), not both")
    else:
        height = width = min_side = check_integer("block", block, least)
    if min(rows, cols) < min_side:
        raise ValueError(
            f"the image must have at least {min_side}×{min_side} pixels; got {rows}×{cols}"
        )
    block_rows, block_cols = (grid, grid) if block is None else (rows // height, cols // width)
    covered = array[: block_rows * height, : block_cols * width]
    return covered.reshape(block_rows, height, block_cols, width, *array.shape[2:]).swapaxes(1, 2)


def describe_blocks(
    descriptor: Callable[[np.ndarray], np.ndarray], blocks: np.ndarray
) -> np.ndarray:
    """Apply a descriptor to each block.

    Args:
        descriptor: Function from one block to an array of fixed shape.
        blocks: Output of `split_blocks`.

    Returns:
        The flattened results as float64, concatenated in row-major order of the blocks.
    """
    return np.array([descriptor(block) for row in blocks for block in row], dtype=float).ravel()


def count_in_blocks(blocks: np.ndarray, bin_count: int) -> np.ndarray:
    """Count the occurrences of each bin index in each block.

    Args:
        blocks: Output of `split_blocks` for a 2-D array of integers from 0 to ``bin_count - 1``.
        bin_count: Number of bins.

    Returns:
        Integer array of shape (n_blocks, bin_count).
    """
    offsets = bin_count * np.arange(blocks.shape[1]).reshape(-1, 1, 1)
    length = offsets.size * bin_count
    counts = [np.bincount((row + offsets).ravel("K"), minlength=length) for row in blocks]
    return np.reshape(counts, (-1, bin_count))

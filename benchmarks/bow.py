"""Benchmark dense SIFT against VLFeat, and the assignment of pairs to words against faiss."""

from collections.abc import Iterator
from functools import partial

import faiss
import numpy as np

from benchmarks.timing import Row, measure_best_ms
from benchmarks.vlfeat import LIBRARY, vl_dsift
from scenecat_lib import ImageFiles, as_gray
from scenecat_lib.bow import BagOfWords, Codebook, dense_sift, neighbors
from scenecat_lib.bow.inverted_file import InvertedFileSearch
from scenecat_lib.datasets import load_scenes8, load_voc2007

WORDS = 3200


def iter_rows() -> Iterator[Row]:
    """Yield the timings for scenes and for VOC images."""
    if not LIBRARY:
        raise SystemExit("this benchmark needs VLFeat: apt install libvlfeat-dev")
    faiss.omp_set_num_threads(1)
    for kind, images in {"scene": load_scenes8().images, "VOC": load_voc2007().images}.items():
        subset = images[np.random.default_rng(0).permutation(len(images))[:43]]
        # Three images are timed, and the other 40 train the codebook.
        timed_images = list(subset[:3])
        pixel_count = np.mean([image.size / 3 for image in timed_images])
        size = f"{kind}, {pixel_count / 1000:.0f} kilopixels"
        for patch in 16, 8, 4:
            yield _benchmark_sift(size, [as_gray(image) for image in timed_images], patch)
        yield from _benchmark_words(size, timed_images, subset[3:])


def _benchmark_sift(size: str, gray_images: list[np.ndarray], patch: int) -> Row:
    step = patch // 2
    elapsed_ms = np.mean(
        [measure_best_ms(partial(dense_sift, gray, patch, step), 0.05) for gray in gray_images]
    )
    reference_ms = np.mean(
        [measure_best_ms(vl_dsift(gray / 255, patch, step), 0.05) for gray in gray_images]
    )
    return Row(
        f"dense SIFT, patch {patch}, step {step}", size, elapsed_ms, "VLFeat vl_dsift", reference_ms
    )


def _concatenate_pairs(grids: list[np.ndarray]) -> np.ndarray:
    pairs = [np.concatenate(members, axis=-1) for grid in grids for members in neighbors(grid)]
    return np.concatenate([subset.reshape(-1, subset.shape[-1]) for subset in pairs])


def _benchmark_words(
    size: str, timed_images: list[np.ndarray], training_images: ImageFiles
) -> Iterator[Row]:
    """Our times start from the descriptor grids. The times of faiss exclude concatenation."""
    describe = partial(dense_sift, patch=16, step=8, color="opponent")
    sample = np.concatenate(
        [_concatenate_pairs([describe(image)])[::5] for image in training_images]
    )
    grids = [describe(image) for image in timed_images]
    pairs, per_image = _concatenate_pairs(grids), 1 / len(grids)
    size += f", {len(pairs) * per_image:,.0f} pairs, {WORDS:,} words"
    for components in None, BagOfWords().components:
        codebook = Codebook(WORDS, paired=True, components=components, iterations=5).fit(sample)

        def assign_words(codebook: Codebook = codebook) -> np.ndarray:
            return np.concatenate([w for g in grids for w in codebook.assign_pairs(g)], axis=None)

        flat_index = faiss.IndexFlatL2(pairs.shape[1])
        flat_index.add(codebook.centers_)
        elapsed_ms, exact = (
            per_image * measure_best_ms(assign_words),
            flat_index.search(pairs, 1)[1][:, 0],
        )
        reference_ms = per_image * measure_best_ms(partial(flat_index.search, pairs, 1), 0)
        step = f"pair words, components={components}"
        note = f"{np.mean(assign_words() == exact):.2%} the same words"
        yield Row(step, size, elapsed_ms, "faiss IndexFlatL2", reference_ms, note)
    reference_ms, name, agreement = _find_fastest_index(codebook, grids, exact)
    note = f"faiss agrees on {agreement:.1%}, given the same projection"
    yield Row(step, size, elapsed_ms, f"faiss {name}", per_image * reference_ms, note)
    yield _benchmark_approximate_search(size, codebook, grids)


def _benchmark_approximate_search(size: str, codebook: Codebook, grids: list[np.ndarray]) -> Row:
    """Time the two searches of `BagOfWords`, from projected descriptors."""
    projected = [codebook.project(grid) for grid in grids]

    def assign_words(index: InvertedFileSearch | None) -> np.ndarray:
        words = [w for grid in projected for w in codebook.assign_projected(grid, index=index)]
        return np.concatenate(words, axis=None)

    indexes = InvertedFileSearch(codebook.search_), None
    elapsed_ms, exact_ms = (measure_best_ms(partial(assign_words, i)) / len(grids) for i in indexes)
    note = f"{np.equal(*map(assign_words, indexes)).mean():.1%} the same words"
    return Row(
        "pair words, approximate search", size, elapsed_ms, "our exact search", exact_ms, note
    )


def _find_fastest_index(
    codebook: Codebook, grids: list[np.ndarray], exact: np.ndarray
) -> tuple[float, str, float]:
    """Time several faiss indexes, each at its cheapest setting with 95% agreement."""
    centers = codebook.project(codebook.centers_.reshape(WORDS, 2, -1)).reshape(WORDS, -1)
    pairs, half = (
        _concatenate_pairs([codebook.project(grid) for grid in grids]),
        centers.shape[1] // 2,
    )
    probes = [f"nprobe={n}" for n in (1, 2, 3, 4, 5, 6, 8, 10, 12, 16, 24)]
    search_settings = {
        "Flat": [""],
        **{f"IVF{lists},Flat": probes for lists in (32, 64, 128, 256)},
        **{f"IVF{n},PQ{half}x4fs,RFlat": [f"k_factor_rf=8,{p}" for p in probes] for n in (32, 128)},
        f"PQ{half}x4fs,RFlat": [f"k_factor_rf={k}" for k in (2, 4, 6, 8, 12, 16)],
        "HNSW16": [f"efSearch={n}" for n in (4, 6, 8, 12, 16, 24, 32)],
    }
    results = []
    for name, settings in search_settings.items():
        index = faiss.index_factory(centers.shape[1], name)
        index.train(np.concatenate([centers] * 4))  # faiss warns of too few training points
        index.add(centers)
        for setting in settings:
            faiss.ParameterSpace().set_index_parameters(index, setting)
            if (agreement := np.mean(index.search(pairs, 1)[1][:, 0] == exact)) >= 0.95:
                time = measure_best_ms(partial(index.search, pairs, 1), 0)
                results.append((time, f"{name} {setting}".strip(), agreement))
                break
    time, name, agreement = min(results)
    return (
        time + measure_best_ms(lambda: [codebook.project(grid) for grid in grids]),
        name,
        agreement,
    )

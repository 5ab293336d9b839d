"""Create figures, and display them with alternative text and a caption."""

import base64
import functools
import io
import threading
from collections.abc import Mapping
from typing import Any

import numpy as np
from IPython.display import display
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg, RendererAgg
from matplotlib.figure import Figure
from PIL import Image

from scenecat_lib import config
from scenecat_lib.display.style import WIDTH
from scenecat_lib.markup import encode_data_uri, render_macro

PIXEL_RATIO = 2  # image pixels per CSS pixel, as on a high-density screen


def figure(
    rows: int = 1, cols: int = 1, height: float = 3.6, width: float = WIDTH, **options: Any
) -> tuple[Figure, Any]:
    """Create a figure like ``plt.subplots``, without registering it with pyplot.

    It is rendered only when it is passed to `show` or returned to `explore`.

    Args:
        rows: Number of rows of axes.
        cols: Number of columns of axes.
        height: Figure height in inches.
        width: Figure width in inches. The default fills the book's column.
        **options: Passed to ``Figure.subplots``.

    Returns:
        The figure, and its axes or array of axes.
    """
    fig = Figure(figsize=(width, height), layout="tight")
    return fig, fig.subplots(rows, cols, **options)


def draw_picture(ax: Axes, picture: np.ndarray, title: str = "", **options: Any) -> None:
    """Draw an image without ticks. A uint8 grayscale image keeps its contrast.

    Args:
        ax: Axes to draw on.
        picture: Array of shape (height, width) or (height, width, 3).
        title: Title of the axes, as plain text.
        **options: Passed to ``Axes.imshow``.
    """
    limits = {"vmin": 0, "vmax": 255} if picture.dtype == np.uint8 else {}
    ax.imshow(picture, **({"cmap": "gray"} | limits | options))
    ax.set_title(title, parse_math=False, y=1)  # an explicit `y` skips a slow layout step
    ax.set_axis_off()


def pictures(titled: Mapping[str, np.ndarray], cols: int | None = None, **options: Any) -> Figure:
    """Draw images in a grid, each under its title.

    Args:
        titled: The images, by title.
        cols: Number of columns. If None, all images are in one row.
        **options: Passed to ``Axes.imshow``.

    Returns:
        The figure.
    """
    cols = cols or len(titled)
    rows = -(-len(titled) // cols)
    cell_width = min(WIDTH / cols, 3.6)
    aspect = max(image.shape[0] / image.shape[1] for image in titled.values())
    title_height = 0.12 + 0.19 * max(title.count("\n") + 1 for title in titled)
    cell_height = 0.96 * cell_width * min(aspect, 1.5) + title_height
    axes_size = (0.96 / cols, (1 - title_height / cell_height) / rows)
    fig = Figure(figsize=(cell_width * cols, cell_height * rows))
    for i, (title, image) in enumerate(titled.items()):
        row, col = divmod(i, cols)
        ax = fig.add_axes(((col + 0.02) / cols, 1 - (row + 0.99) / rows, *axes_size))
        draw_picture(ax, image, title, **options)
    return fig


def render_figure(fig: Figure, pixel_ratio: float = 1) -> Image.Image:
    """Rasterize a figure.

    Args:
        fig: The figure.
        pixel_ratio: Factor by which to multiply the figure's resolution.

    Returns:
        An RGB image.
    """
    canvas, dpi = _SharedRendererCanvas(fig), fig.dpi
    fig.dpi = dpi * pixel_ratio
    try:
        canvas.draw()
        pixels = canvas.buffer_rgba()
        return Image.frombytes("RGB", pixels.shape[1::-1], pixels, "raw", "RGBX")
    finally:
        fig.dpi = dpi


def encode_image(image: Image.Image, image_format: str) -> tuple[str, bytes]:
    """Encode a rasterized figure.

    Args:
        image: An RGB image.
        image_format: ``"png"`` (with 256 colors), ``"jpeg"`` or ``"webp"``.

    Returns:
        The MIME type and the encoded bytes.
    """
    stream = io.BytesIO()
    if image_format == "png":
        image.quantize(256, Image.Quantize.MAXCOVERAGE).save(stream, "png")
    elif image_format == "jpeg":
        image.save(stream, "jpeg", quality=85, subsampling=0)
    else:
        image.save(stream, "webp", quality=85, method=0)
    return f"image/{image_format}", stream.getvalue()


def encode_figure(fig: Figure, image_format: str | None = None) -> tuple[str, bytes]:
    """Rasterize a figure at its own resolution, and encode it.

    Args:
        fig: The figure.
        image_format: As for `encode_image`. If None, JPEG for a figure whose images have over
            20,000 values, and otherwise PNG.

    Returns:
        The MIME type and the encoded bytes.
    """
    return encode_image(render_figure(fig), image_format or _select_format(fig))


def format_image_tag(image: Image.Image, pixel_ratio: float, alt: str, hidden: bool = False) -> str:
    """Embed a rasterized figure in HTML.

    Args:
        image: Result of `render_figure`.
        pixel_ratio: The ratio with which `image` was rendered.
        alt: Alternative text.
        hidden: Whether the element has the ``hidden`` attribute.

    Returns:
        An ``<img>`` element.
    """
    source = encode_data_uri(*encode_image(image, "webp"))
    width = round(image.width / pixel_ratio)
    return render_macro("figures", "image", source=source, alt=alt, width=width, hidden=hidden)


def create_mime_bundle(fig: Figure, alt: str) -> tuple[dict[str, Any], dict[str, Any]]:
    """Create a notebook output that shows a figure at `PIXEL_RATIO`.

    In a book build, only the HTML for the site has that resolution. The image is stored in the
    repository, and is reduced to the figure's own resolution.

    Args:
        fig: The figure.
        alt: Alternative text.

    Returns:
        The data and the metadata for IPython's ``display``.
    """
    image = render_figure(fig, PIXEL_RATIO)
    data, width = {"text/plain": alt}, image.width // PIXEL_RATIO
    if config.is_book_build():
        data["text/html"] = str(format_image_tag(image, PIXEL_RATIO, alt))
        image = image.reduce(PIXEL_RATIO)
    mime_type, content = encode_image(image, _select_format(fig))
    data[mime_type] = base64.b64encode(content).decode()
    return data, {mime_type: {"alt": alt, "width": width}}


def show(fig: Figure, alt: str, caption: str = "") -> None:
    """Display a figure in a notebook.

    Args:
        fig: The figure.
        alt: Description for a reader who cannot see the figure.
        caption: Markdown to display below the figure.
    """
    data, metadata = create_mime_bundle(fig, alt)
    display(data, metadata=metadata, raw=True)
    show_caption(caption)


def show_caption(caption: str) -> None:
    """Display the caption of the preceding figure.

    Args:
        caption: Markdown text. If it is empty, nothing is displayed.
    """
    if caption:
        display({"text/markdown": caption}, metadata={"caption": True}, raw=True)


class _SharedRendererCanvas(FigureCanvasAgg):
    """matplotlib caches the layout of text per renderer, so an explorer's frames share one."""

    def get_renderer(self) -> RendererAgg:
        size = self.get_width_height(physical=True)
        return _get_renderer(*size, self.figure.dpi, threading.get_ident())


@functools.lru_cache(maxsize=4)
def _get_renderer(width: int, height: int, dpi: float, thread_id: int) -> RendererAgg:
    return RendererAgg(width, height, dpi)


def _select_format(fig: Figure) -> str:
    sizes = [np.size(image.get_array()) for ax in fig.axes for image in ax.images]
    return "jpeg" if sum(sizes) > 20_000 else "png"

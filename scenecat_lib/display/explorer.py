"""Figures with sliders: live in JupyterLab, prerendered on the site, one frame elsewhere."""

import base64
import html
import itertools
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import ipywidgets
import numpy as np
from IPython.display import display
from markupsafe import Markup
from matplotlib.figure import Figure

from scenecat_lib import config
from scenecat_lib.display.figures import (
    PIXEL_RATIO,
    create_mime_bundle,
    encode_image,
    format_image_tag,
    render_figure,
    show_caption,
)
from scenecat_lib.display.frame_cache import FrameCache
from scenecat_lib.display.image_upload import create_image_controls
from scenecat_lib.markup import encode_data_uri, render_macro

_MAX_FRAMES = 64  # each is stored in the page

#: Follows an explorer that is displayed without its sliders.
RUN_HINT = "To get the sliders, choose Run > Run All Cells."


def explore(
    draw: Callable[..., Figure],
    *,
    alt: str,
    start: Mapping[str, Any] | None = None,
    picture: np.ndarray | None = None,
    caption: str = "",
    **controls: Sequence[Any],
) -> None:
    """Display a figure below one slider per control.

    A book build renders every combination of values, so an error in any of them fails the cell.

    Args:
        draw: Function that takes one keyword argument per control and returns a figure.
        alt: Description for a reader who cannot see the figure.
        start: Initial value of each control. The default is its first value.
        picture: Image to pass to `draw` as the keyword ``picture``. With a live kernel, the reader
            can replace it with an image of their own.
        caption: Markdown to display below the figure.
        **controls: The values of each slider. There may be at most 64 combinations.
    """
    options = {name: list(values) for name, values in controls.items()}
    start = dict(start or {})
    if unknown := start.keys() - options.keys():
        raise ValueError(f"`start` names {sorted(unknown)}, but the controls are {list(options)}")
    start_indices = tuple(
        values.index(start.get(name, values[0])) for name, values in options.items()
    )
    sliders = [
        (name.replace("_", " "), list(map(_format_value, values)), index)
        for (name, values), index in zip(options.items(), start_indices)
    ]
    fixed_arguments = {} if picture is None else {"picture": picture}

    def draw_frame(indices: Sequence[int]) -> Figure:
        arguments = {name: values[i] for (name, values), i in zip(options.items(), indices)}
        return draw(**fixed_arguments, **arguments)

    data, metadata = create_mime_bundle(draw_frame(start_indices), alt)
    if config.is_book_build():
        frames = list(itertools.product(*(range(len(values)) for values in options.values())))
        if len(frames) > _MAX_FRAMES:
            raise ValueError(f"the controls give {len(frames)} frames; the limit is {_MAX_FRAMES}")

        def format_frame(indices: Sequence[int]) -> str:
            if indices == start_indices:
                return Markup(data["text/html"])
            # These frames dominate the build time, which a higher resolution could double.
            return format_image_tag(render_figure(draw_frame(indices)), 1, alt, hidden=True)

        images = list(map(format_frame, frames))
        data["text/html"] = str(render_macro("figures", "explorer", sliders=sliders, images=images))
        display(data, metadata=metadata, raw=True)
    else:
        [(mime_type, attributes)] = metadata.items()
        content, width = base64.b64decode(data[mime_type]), attributes["width"]
        layout = {"max_width": "100%", "align_self": "flex-start"}
        view = ipywidgets.Image(value=content, width=width, layout=layout)
        widget = _create_widget(draw_frame, sliders, fixed_arguments, view)
        data["application/vnd.jupyter.widget-view+json"] = {
            "version_major": 2,
            "version_minor": 0,
            "model_id": widget.model_id,
        }
        display(data, metadata=metadata, raw=True)
        source = encode_data_uri(mime_type, content)
        fallback = render_macro(
            "figures", "saved_explorer", source=source, alt=alt, width=width, hint=RUN_HINT
        )
        display({"text/html": str(fallback)}, raw=True)
    show_caption(caption)


def _format_value(value: Any) -> str:
    return f"{value:.4g}" if isinstance(value, float) else str(value)


def _create_widget(
    draw_frame: Callable[[Sequence[int]], Figure],
    sliders: list[tuple[str, list[str], int]],
    fixed_arguments: dict[str, np.ndarray],
    view: ipywidgets.Image,
) -> ipywidgets.Widget:
    """Each of `sliders` is a name, the labels of its values, and the initial index."""
    message = ipywidgets.HTML()
    slider_widgets = [
        ipywidgets.SelectionSlider(
            options=[(label, i) for i, label in enumerate(labels)],
            value=index,
            description=name,
            style={"description_width": "8em"},
            layout={"width": "36em", "max_width": "100%"},
        )
        for name, labels, index in sliders
    ]

    def set_message(text: str) -> None:
        message.value = html.escape(text)

    def render_frame(indices: Sequence[int]) -> bytes:
        return encode_image(render_figure(draw_frame(indices), PIXEL_RATIO), "jpeg")[1]

    frames = FrameCache(render_frame, [len(labels) for _, labels, _ in sliders])

    def get_indices() -> tuple[int, ...]:
        return tuple(slider.value for slider in slider_widgets)

    def update_view() -> None:
        try:
            view.value = frames.get_frame(get_indices())
            set_message("")
        except Exception as error:  # a widget's callback has no cell to show a traceback in
            set_message(f"{type(error).__name__}: {error}")

    def handle_move(change: Any) -> None:
        update_view()
        direction = 1 if change.new > change.old else -1
        frames.prefetch_neighbors(get_indices(), slider_widgets.index(change.owner), direction)

    def set_image(image: np.ndarray) -> None:
        fixed_arguments["picture"] = image
        frames.clear()
        update_view()

    for slider in slider_widgets:
        slider.observe(handle_move, "value")
    image_controls = [
        create_image_controls(image.shape, set_image, set_message)
        for image in fixed_arguments.values()
    ]
    return ipywidgets.VBox([*slider_widgets, *image_controls, message, view])

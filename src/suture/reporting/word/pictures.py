"""Plots as pictures for print. Word would take the page's SVG, but sets its text in other fonts and sizes."""

import io
import warnings
from functools import cache
from typing import TYPE_CHECKING

import numpy as np
from matplotlib import font_manager
from matplotlib.backends.backend_agg import RendererAgg
from matplotlib.image import imsave
from matplotlib.text import Text

from suture.reporting.document import Plot
from suture.reporting.plots.style import drawing

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_FONT = "DejaVu Sans"  # It comes with matplotlib.


def as_png(plot: Plot, dpi: float) -> io.BytesIO:
    figure, _ = plot.figure, plot.svg  # That lays the figure out, which need not be done again.
    layout, own_dpi = figure.get_layout_engine(), figure.dpi
    canvas = RendererAgg(round(figure.get_figwidth() * dpi), round(figure.get_figheight() * dpi), dpi)
    with drawing(), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph|Matplotlib currently")
        _add_fonts(figure, plot.svg)
        try:
            figure.set_layout_engine("none")
            figure.dpi = dpi
            figure.draw(canvas)
        finally:
            figure.dpi = own_dpi
            figure.set_layout_engine(layout or "none")
    picture = io.BytesIO()
    imsave(picture, np.asarray(canvas.buffer_rgba()), format="png", dpi=dpi, pil_kwargs={"compress_level": 1})
    return picture


def _add_fonts(figure: "Figure", text: str) -> None:
    """Let letters that matplotlib's font lacks, such as Chinese, come from the computer's fonts."""
    if others := {_font_with(letter) for letter in set(text) if not letter.isascii()} - {_FONT}:
        for label in figure.findobj(Text):
            label.set_fontfamily([_FONT, *sorted(others)])


@cache
def _font_with(letter: str) -> str:
    fonts = [font for font in font_manager.fontManager.ttflist if not font.name.startswith("Last Resort")]
    for font in sorted(fonts, key=lambda font: (font.name != _FONT, font.name)):
        try:
            if font_manager.get_font(font.fname).get_char_index(ord(letter)):
                return font.name
        except (OSError, RuntimeError):  # Removed since matplotlib listed it, or unreadable.
            continue
    return _FONT

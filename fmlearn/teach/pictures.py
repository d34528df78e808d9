"""A picture as a notebook's output, with its alt text."""

import base64
import html
import io

from IPython.display import display
from matplotlib.figure import Figure
from PIL import Image


def as_png(pixels: Image.Image, figure: Figure) -> bytes:
    """In 256 colours, which is quicker and a third of the size, unless shades carry the data."""
    if not any(ax.images for ax in figure.axes):
        pixels = pixels.quantize(method=Image.Quantize.FASTOCTREE)
        # The paper has been averaged with the faintest ink: make it white again.
        pixels.putpalette([255 if level > 250 else level for level in pixels.getpalette() or ()])
    png = io.BytesIO()
    pixels.save(png, "png", compress_level=2)
    return png.getvalue()


def image_tag(png: bytes, alt: str) -> str:
    width, height = Image.open(io.BytesIO(png)).size
    return (
        f'<img alt="{html.escape(alt)}" width="{width}" height="{height}"'
        f' style="max-width:100%;height:auto" src="data:image/png;base64,{_base64(png)}">'
    )


def output(png: bytes, alt: str, page: str, text: str) -> tuple[dict[str, str], dict[str, object]]:
    """An output's data and metadata. JupyterLab gives a bare PNG no alt text, hence the HTML."""
    data = {"text/html": page, "image/png": _base64(png), "text/plain": text}
    return data, {"image/png": {"alt": alt}}


def show_figure(figure: Figure, alt: str) -> None:
    saved = io.BytesIO()
    figure.savefig(saved, format="png", bbox_inches="tight")
    png = as_png(Image.open(saved).convert("RGB"), figure)
    data, metadata = output(png, alt, image_tag(png, alt), alt)
    display(data, metadata=metadata, raw=True)


def _base64(png: bytes) -> str:
    return base64.b64encode(png).decode()

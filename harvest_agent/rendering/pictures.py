"""From what the browser painted to what the store keeps."""

from io import BytesIO

from PIL import Image

from wsdl.rendering import MOSAIC_COLUMNS, MOSAIC_ROWS

WIDTH, HEIGHT = 1280, 800
TILE = WIDTH // MOSAIC_COLUMNS
TALLEST = TILE * MOSAIC_ROWS
THUMBNAIL_WIDTH = 640
QUALITY = 80


def parts_of(window: bytes, full: bytes) -> list[bytes]:
    """Each view in the order of `View`, and then the mosaic."""
    with Image.open(BytesIO(window)) as top, Image.open(BytesIO(full)) as whole:
        rows = min(max(whole.height // TILE, 1), MOSAIC_ROWS)
        # Whole tiles only, so that those of two pages lie at the same heights.
        tiled = whole.convert("RGB").crop((0, 0, whole.width, rows * TILE))
        mosaic = tiled.resize((MOSAIC_COLUMNS, rows), Image.Resampling.BOX).tobytes()
        return [window, full, _thumbnail(top), _thumbnail(whole), mosaic]


def _thumbnail(picture: Image.Image) -> bytes:
    height = max(picture.height * THUMBNAIL_WIDTH // picture.width, 1)
    out = BytesIO()
    picture.convert("RGB").resize((THUMBNAIL_WIDTH, height)).save(out, "JPEG", quality=QUALITY)
    return out.getvalue()

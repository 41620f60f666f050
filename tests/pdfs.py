"""Small PDFs with links."""

import zlib


def pdf_with(links, *, compressed=False):
    """One page. If `compressed`, its objects are in an object stream, as most PDFs now have them."""
    annotations = b" ".join(
        b"<</Subtype/Link/Rect[0 0 9 9]/A<</S/URI/URI<%s>>>>>" % link.encode().hex().encode()
        for link in links
    )
    objects = [
        b"<</Type/Catalog/Pages 2 0 R>>",
        b"<</Type/Pages/Count 1/Kids[3 0 R]>>",
        b"<</Type/Page/Parent 2 0 R/MediaBox[0 0 99 99]/Annots[%s]>>" % annotations,
    ]
    content, rows = b"%PDF-1.5\n", [(0, 0, 0)]
    if compressed:
        index = b"".join(b"%d %d " % (n + 1, len(b"".join(objects[:n]))) for n in range(3))
        rows += [(2, 4, n) for n in range(3)]
        objects = [_stream(b"/Type/ObjStm/N 3/First %d" % len(index), index + b"".join(objects))]
    for each in objects:
        rows.append((1, len(content), 0))
        content += b"%d 0 obj\n%s\nendobj\n" % (len(rows) - 1, each)
    rows.append((1, len(content), 0))
    table = b"".join(bytes([kind]) + place.to_bytes(4) + bytes([n]) for kind, place, n in rows)
    xref = _stream(b"/Type/XRef/W[1 4 1]/Root 1 0 R/Size %d" % len(rows), table)
    return content + b"%d 0 obj\n%s\nendobj\nstartxref\n%d\n%%%%EOF\n" % (len(rows) - 1, xref, len(content))


def _stream(keys, content):
    packed = zlib.compress(content)
    return b"<<%s/Filter/FlateDecode/Length %d>>\nstream\n%s\nendstream" % (keys, len(packed), packed)

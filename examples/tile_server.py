"""Serves relit tiles to clients that cannot decode `.nrti`: python tile_server.py FILE.nrti [PORT]

GET /LEVEL/COLUMN/ROW.png?light=X,Y,Z&mode=MODE
"""

import re
import sys
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit

import pyvips

import rtifmt

TILE = 256


def tile(image: rtifmt.Image, level: int, column: int, row: int, query: dict[str, str]) -> bytes:
    width, height = image.size(level)
    x, y = column * TILE, row * TILE
    region = x, y, min(TILE, width - x), min(TILE, height - y)
    light = [float(number) for number in query.get("light", "0,0,1").split(",")]
    # Each request has a thread of its own already.
    rgb = image.render(light, region, level, threads=1, mode=query.get("mode", "plain"))
    return pyvips.Image.new_from_array(rgb).write_to_buffer(".png", compression=1)


def make_server(image: rtifmt.Image, port: int) -> ThreadingHTTPServer:
    class Handler(BaseHTTPRequestHandler):
        def do_GET(self) -> None:
            url = urlsplit(self.path)
            found = re.fullmatch(r"/(\d+)/(\d+)/(\d+)\.png", url.path)
            if not found:
                return self.send_error(HTTPStatus.NOT_FOUND)
            try:
                level, column, row = map(int, found.groups())
                body = tile(image, level, column, row, dict(parse_qsl(url.query)))
            except ValueError as error:  # rtifmt.ArgumentError is one
                return self.send_error(HTTPStatus.BAD_REQUEST, explain=str(error))
            except rtifmt.Error as error:
                self.log_error("%s", error)
                return self.send_error(HTTPStatus.INTERNAL_SERVER_ERROR)
            self.send_response(HTTPStatus.OK)
            self.send_header("Content-Type", "image/png")
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

    return ThreadingHTTPServer(("127.0.0.1", port), Handler)


if __name__ == "__main__":
    if len(sys.argv) not in (2, 3):
        sys.exit(__doc__)
    server = make_server(rtifmt.open(sys.argv[1]), int(sys.argv[2]) if sys.argv[2:] else 8000)
    print(f"Try http://127.0.0.1:{server.server_port}/0/0/0.png?light=-1,1,1")
    server.serve_forever()

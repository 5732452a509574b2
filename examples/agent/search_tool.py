"""An example search tool over a shop's policies: GET /search?q=WORDS on the given port."""

import json
import re
import sys
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, urlsplit

POLICIES = {
    "refunds": "Refunds are accepted within 14 days of delivery.",
    "shipping": "Shipping takes 3 working days.",
    "warranty": "The warranty lasts 2 years.",
}


class Search(BaseHTTPRequestHandler):
    def do_GET(self) -> None:
        query = parse_qs(urlsplit(self.path).query).get("q", [""])[0]
        words = re.findall(r"\w+", query.lower())
        results = [{"source": name, "text": POLICIES[name]} for name in words if name in POLICIES]
        body = json.dumps({"query": query, "results": results, "total": len(results)})
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body.encode())


if __name__ == "__main__":
    server = ThreadingHTTPServer(("127.0.0.1", int(sys.argv[1])), Search)
    print(f"Searching on port {server.server_port}", flush=True)
    server.serve_forever()

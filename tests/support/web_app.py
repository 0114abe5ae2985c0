"""A small site with sound and broken pages: `web_app.py PORT`. It runs as a script in a room."""

import sys
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

TOKEN = "ghp_" + "a1B2c3D4e5F6g7H8i9J0k1L2m3N4o5P6q7R8"
PAGES = {
    "/": """<h1>Notes</h1><form method=post action=/save>
        <label>Title <input name=title></label>
        <select name=kind><option value=1>Idea<option value=2>Chore</select>
        <button>Save</button><button disabled>Undo</button></form>
        <p hidden>Saved</p><a href=/size target=_blank>More</a>""",
    "/noisy": """<button onclick="this.textContent = confirm('Sure?')">Ask</button><script>
        console.error('it is bad'); fetch('/missing'); fetch('http://127.0.0.1:1/');
        null.x</script>""",
    "/size": "<body onresize='document.body.innerText = innerWidth'>Wide</body>",
    "/hang": "<button onclick='setTimeout(() => { for (;;); })'>Hang</button>",
    "/long": "".join(f"<p>Line {number}</p>" for number in range(3000)),
    "/noise": """<canvas id=c width=2500 height=1400></canvas><script>
        const pen = c.getContext('2d'), dots = pen.createImageData(2500, 1400);
        dots.data.forEach((_, n) => dots.data[n] = Math.random() * 256);
        pen.putImageData(dots, 0, 0)</script>""",
    "/secret": f"<p>{TOKEN}</p>",
    "/secret-field": f"<input value={TOKEN}>",
    "/secret-frame": "<iframe src=/secret></iframe>",
}


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        path, _, link = self.path.partition("?")
        page = f"<a href={link}>Go</a>" if path == "/link" else PAGES.get(path)
        self.answer(200 if page else 404, page or "")

    def do_POST(self):
        form = self.rfile.read(int(self.headers["Content-Length"])).decode()
        self.answer(500, f"<h1>Cannot save {form.replace('&', ' ')}</h1>")

    def answer(self, status, page):
        self.send_response(status)
        self.send_header("Content-Type", "text/html")
        self.send_header("Content-Length", str(len(page)))
        self.end_headers()
        self.wfile.write(page.encode())


if __name__ == "__main__":
    ThreadingHTTPServer(("127.0.0.1", int(sys.argv[1])), Handler).serve_forever()

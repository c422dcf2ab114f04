"""A page in headless Chromium."""
import json
import os
import re
import subprocess
import urllib.parse

from .paths import scratch_directory
from .waiting import TIMEOUT

FLAGS = ["--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking",
         "--disable-component-update", "--disable-sync", "--host-resolver-rules=MAP * ~NOTFOUND",
         "--window-size=1400,900"]


def run_in_browser(page, body):
    """Calls a JavaScript function with that body once the page's own scripts have run, for its result."""
    script = ("<script>document.body.dataset.result = "
              f"encodeURIComponent(JSON.stringify((() => {{ {body} }})()));</script>")
    script = script.replace('"</script>', '"<\\/script>')
    with scratch_directory() as directory:
        (directory / "page.html").write_text(page + script)
        # Its sandbox does not start as root.
        flags = FLAGS + (["--no-sandbox"] if os.geteuid() == 0 else [])
        done = subprocess.run(["chromium", *flags, f"--user-data-dir={directory}/profile", "--dump-dom",
                               (directory / "page.html").as_uri()], capture_output=True, text=True,
                              timeout=3 * TIMEOUT)
    result = re.search(r'<body data-result="(.*?)"', done.stdout)
    assert result, done.stderr[-2000:]
    return json.loads(urllib.parse.unquote(result[1]))

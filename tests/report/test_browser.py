import json
import os
import re
import shutil
import subprocess
from html import unescape

import pytest

CHROMIUM = shutil.which("chromium")
FLAGS = """--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking
    --disable-component-update --disable-sync --allow-file-access-from-files
    --virtual-time-budget=20000 --dump-dom"""

# The report is opened unchanged, in a frame, so that its own security policy applies.
INSPECTOR = """<iframe src="report.html"></iframe><script>
const frame = document.querySelector("iframe");
frame.onload = async () => {
  const view = frame.contentWindow, page = view.document, found = { title: page.title };
  page.querySelectorAll("details").forEach((details) => (details.open = true));
  found.overflows = [1200, 380].map((width) => {
    frame.width = width;
    return page.documentElement.scrollWidth > page.documentElement.clientWidth;
  });
  frame.width = 1200;
  found.clipped = [...page.querySelectorAll("svg text")].filter((text) => {
    const [a, b] = [text, text.closest("svg")].map((node) => node.getBoundingClientRect());
    const beyond = [b.left - a.left, a.right - b.right, b.top - a.top, a.bottom - b.bottom];
    return a.width && Math.max(...beyond) > 2;
  }).map((text) => text.textContent);

  for (const button of page.querySelectorAll("[data-chart=similarity] button")) {
    const link = await new Promise((resolve) => {
      view.HTMLAnchorElement.prototype.click = function () { resolve(this); };
      button.click();
    });
    const image = new Image();
    image.src = link.href;
    await image.decode();
    found[link.download] = image.naturalWidth;
  }
  document.body.innerHTML = "<output></output>";
  document.querySelector("output").textContent = JSON.stringify(found);
};
</script>"""


@pytest.mark.skipif(CHROMIUM is None, reason="needs chromium on PATH")
def test_the_page_fits_runs_no_foreign_script_and_saves_its_charts(hostile, tmp_path):
    shutil.copy(hostile.report, tmp_path / "report.html")
    (tmp_path / "inspector.html").write_text(INSPECTOR)
    as_root = ["--no-sandbox"] if hasattr(os, "geteuid") and os.geteuid() == 0 else []
    command = [CHROMIUM, *FLAGS.split(), *as_root, f"--user-data-dir={tmp_path / 'profile'}"]
    result = subprocess.run(
        [*command, (tmp_path / "inspector.html").as_uri()],
        capture_output=True,
        text=True,
        timeout=120,
    )
    found = json.loads(unescape(re.search(r"<output>(\{.*\})</output>", result.stdout)[1]))
    assert found == {
        "title": f"Wakeline report: {hostile.manifest['run_id']}",
        "overflows": [False, False],
        "clipped": [],
        "similarity.svg": 432,
        "similarity.png": 1296,
    }

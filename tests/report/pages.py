"""Runs whose reports the tests read."""

from html.parser import HTMLParser

import pyarrow.parquet as pq

HOSTILE = [
    "<script>document.title='broken'</script>",
    '"><img src=x onerror=alert(1)>',
    r"$\frac{1}{0$ & {{ 7*7 }}",
    "_東京\x07 سلام",
]


def contents_of(run):
    """The manifest and tables that the run's report was made from."""
    folders = [run.path / name for name in run.manifest["tables"]]
    folders += (run.path / "figures").iterdir()
    return dict(run.manifest), {folder.name: pq.read_table(folder) for folder in folders}


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self._texts, self._within = [], [], None
        self.feed(html.decode())

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, dict(attributes)))
        self._within = tag

    def handle_data(self, text):
        if self._within not in ("style", "script"):
            self._texts.append(text)

    @property
    def text(self):
        return " ".join("".join(self._texts).split())

    def values_of(self, attribute):
        return [attributes[attribute] for _, attributes in self.tags if attribute in attributes]

"""The HTML page."""

import re
from base64 import b64encode
from collections.abc import Mapping
from hashlib import sha256

import pyarrow as pa
from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from wakeline.report import wording
from wakeline.report.catalogue import charts_of
from wakeline.report.grids import grids, voice_grid
from wakeline.report.groups import groupings
from wakeline.report.headlines import headlines
from wakeline.report.methods import changed_settings
from wakeline.report.results import Results
from wakeline.results.manifest import Manifest

# Matplotlib numbers its groups afresh in each chart, and one page may not repeat an id.
_GROUP_ID = re.compile(r'<g id="[^"]*"')


def render(manifest: Manifest, tables: Mapping[str, pa.Table]) -> bytes:
    results = Results(manifest, tables)
    shaded = grids(results)
    charts = charts_of(results, shaded)

    def svg(name: str) -> Markup:
        document = charts[name].svg(salt=name)
        return Markup(_GROUP_ID.sub("<g", document[document.index("<svg") :]))

    pages = Environment(
        loader=PackageLoader("wakeline.report"),
        autoescape=True,
        undefined=StrictUndefined,
        lstrip_blocks=True,
    )
    pages.filters |= wording.FILTERS
    pages.globals |= {"run": results, "manifest": manifest, "charts": charts, "svg": svg}
    script = pages.get_template("page.js").render()
    return (
        pages.get_template("page.html")
        .render(
            headlines=headlines(results),
            grids=shaded,
            groupings=groupings(results),
            voice_grid=voice_grid,
            changed_settings=changed_settings(manifest),
            script=Markup(script),
            script_hash=b64encode(sha256(script.encode()).digest()).decode(),
        )
        .encode()
    )

"""The charts that a run's tables allow, each drawn when it is first asked for."""

from collections.abc import Mapping

import pyarrow as pa

from wakeline.lazy import LazyMapping
from wakeline.report.figures import clusters, exposure, grid, population, structure, topics
from wakeline.report.figures.canvas import Chart, Plan, styled
from wakeline.report.grids import ShadedTable, grids
from wakeline.report.results import Results
from wakeline.results.manifest import Manifest


def charts(manifest: Manifest, tables: Mapping[str, pa.Table]) -> Mapping[str, Chart]:
    """Matplotlib figures by name, with no tie to pyplot. Each has its title, caveat and run."""
    run = Results(manifest, tables)
    bare = charts_of(run, grids(run))
    return LazyMapping(bare, lambda name: bare[name].stamped(manifest.run_id))


def charts_of(run: Results, shaded: Mapping[str, ShadedTable]) -> Mapping[str, Chart]:
    """As the page shows them, with nothing that it says beside them."""
    plan: Plan = {}
    for module in (population, structure, clusters, exposure, topics):
        plan |= module.plan(run)
    plan |= grid.plan(shaded)

    def draw(name: str) -> Chart:
        with styled():
            return plan[name]()

    return LazyMapping(plan, draw)

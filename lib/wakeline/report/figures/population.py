"""Who does the posting."""

from functools import partial

from wakeline.report.colours import FAINT, INK, MUTED, ROLES, text_on
from wakeline.report.figures.canvas import HALF, Chart, Plan, in_percent, swatch, values
from wakeline.report.results import Results
from wakeline.report.wording import percent

_HEIGHT = 3.0


def plan(run: Results) -> Plan:
    charts: Plan = {}
    if run.roles:
        charts["roles"] = partial(_roles, run)
    if run.has("participation"):
        charts["lorenz"] = partial(_lorenz, run)
    return charts


def _roles(run: Results) -> Chart:
    chart = Chart(HALF, _HEIGHT)
    axes = chart.panel(0.55, HALF - 0.1, top=0.35)
    below = [0.0, 0.0]
    for role in run.roles:
        shares, colour = (role["user_share"], role["event_share"]), ROLES[role["role"]]
        axes.bar([0, 1], shares, 0.6, below, color=colour)
        for x, share in enumerate(shares):
            y = below[x] + share / 2
            if share >= 0.07:
                axes.text(x, y, percent(share), ha="center", va="center", color=text_on(colour))
            elif share and role["role"] != "engager":
                axes.text(x + 0.32, y, percent(share), va="center")
            elif share:
                axes.text(x - 0.32, y, percent(share), ha="right", va="center")
            below[x] += share
    axes.set(xlim=(-0.6, 1.6), ylim=(0, 1))
    axes.set_xticks([0, 1], ["Share of users", "Share of events"], color=INK)
    in_percent(axes.yaxis)
    chart.key([(f"{role.capitalize()}s", swatch(colour)) for role, colour in ROLES.items()], 0.55)
    return chart


def _lorenz(run: Results) -> Chart:
    chart = Chart(HALF, _HEIGHT)
    axes = chart.panel(0.7, HALF - 0.25, top=0.15)
    users, events = (values(run.rows("participation"), name) for name in ("users", "events"))
    axes.plot([0, 1], [0, 1], color=FAINT, linestyle="--", linewidth=1)
    axes.fill_between(users, events, users, color=FAINT, alpha=0.2, linewidth=0)
    axes.plot(users, events, color=INK, clip_on=False)
    axes.text(0.47, 0.53, "If all posted equally", ha="right", color=MUTED)
    axes.set(xlim=(0, 1), ylim=(0, 1), xlabel="Users, from the quietest", ylabel="Their events")
    in_percent(axes.xaxis, axes.yaxis)
    return chart

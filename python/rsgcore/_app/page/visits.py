"""The Shiny application, which gives each visitor designs, data and runs of their own."""

from shiny import App, Inputs, Outputs, Session

from .. import data
from ..jobs import Jobs
from . import designing, fit_view, fit_wiring, layout, loading, running


def application() -> App:
    jobs = Jobs()

    def visit(input: Inputs, output: Outputs, session: Session) -> None:
        designs = designing.Designs(input)
        chosen = loading.chosen_data(input, data.from_table, input.source)
        designing.connect(input, designs, chosen)
        running.connect(input, session, designs, chosen, jobs)
        fit_wiring.connect(fit_view.NAME, jobs)

    return App(layout.page, visit, static_assets={"/static": layout.STATIC})

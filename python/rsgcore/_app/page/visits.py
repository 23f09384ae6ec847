"""The Shiny application, which gives each visitor designs, data and runs of their own."""

from shiny import App, Inputs, Outputs, Session

from ..jobs import Jobs
from . import designing, layout, loading, running


def application() -> App:
    jobs = Jobs()

    def visit(input: Inputs, output: Outputs, session: Session) -> None:
        designs = designing.Designs(input)
        data = loading.chosen_data(input)
        designing.connect(input, designs, data)
        running.connect(input, session, designs, data, jobs)

    return App(layout.page, visit, static_assets={"/static": layout.STATIC})

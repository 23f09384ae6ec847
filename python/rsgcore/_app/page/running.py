"""From the Train and Stop buttons to live results and downloads."""

import asyncio
import functools
from collections.abc import Callable, Iterator

from htmltools import TagChild, tags
from shiny import Inputs, Session, reactive, render, ui

from .. import limits
from ..data import Data
from ..jobs import Job, Jobs
from ..recipe import ARRAYS_FILE, MODEL_FILE, SCRIPT_FILE, Recipe, Settings
from ..training import Progress
from . import parts, run_view
from .designing import Designs, side_by_side
from .parts import CURRENT, PINNED

_REFRESH_SECONDS = 0.3
_PREFIXES = {CURRENT: "", PINNED: "pinned_"}  # of its files, and of their buttons


def _recipes(input: Inputs, designs: Designs, data: Data | str | None) -> dict[str, Recipe]:
    if not isinstance(data, Data):
        raise ValueError("there are no data to train on yet: see under Data")
    rule = input.rate_rule()
    settings = Settings(
        iterations=input.iterations(),
        batch_size=input.batch_size(),
        learning_rate=input.rate() if rule == "given" else rule,
        seed=input.seed(),
    )
    return {
        name: Recipe(choices.fitted(data.inputs, data.outputs), data, settings)
        for name, choices in designs.all().items()
    }


def _script(name: str, recipe: Recipe, progress: Progress) -> str:
    updates = progress.points[-1].updates
    return recipe.script(progress.learning_rate, updates, _PREFIXES[name] + MODEL_FILE)


def polled(busy: reactive.Value[bool], look: Callable[[], bool]) -> None:
    """While `busy`, call `look` a few times a second, until it says that the work is over."""

    @reactive.extended_task
    async def pause() -> None:
        """`invalidate_later` prints a traceback if the visitor leaves just as it fires."""
        await asyncio.sleep(_REFRESH_SECONDS)

    @reactive.effect
    def watch() -> None:
        if not busy() or pause.status() == "running":
            return
        with reactive.isolate():
            over = look()
        if over:
            busy.set(False)
        else:
            pause.invoke()


def connect(
    input: Inputs,
    session: Session,
    designs: Designs,
    data: Callable[[], Data | str | None],
    everyones: Jobs,
) -> None:
    jobs: dict[str, Job] = {}
    runs = reactive.Value[run_view.Runs]({})
    trained = reactive.Value[run_view.Runs]({})  # apart, so that its buttons are drawn once
    busy, refused = reactive.Value(False), reactive.Value[str | None](None)

    @session.on_ended
    def leave() -> None:
        for job in jobs.values():
            job.abandon()

    @reactive.effect
    @reactive.event(input.train)
    def train() -> None:
        if busy():
            return
        try:
            recipes = _recipes(input, designs, data())
            started = everyones.start(list(recipes.values()))
        except limits.REFUSALS as error:
            refused.set(str(error))
            return
        jobs.clear()
        jobs.update(zip(recipes, started, strict=True))
        refused.set(None)
        trained.set({})
        busy.set(True)

    @reactive.effect
    @reactive.event(input.stop)
    def stop() -> None:
        for job in jobs.values():
            job.stop()

    @reactive.effect
    def enable() -> None:
        ui.update_action_button("train", disabled=busy())
        ui.update_action_button("stop", disabled=not busy())

    def look() -> bool:
        now = {name: (job.recipe, job.progress) for name, job in jobs.items()}
        if now != runs():
            runs.set(now)
        done = {name: run for name, run in now.items() if run[1].model}
        if done.keys() != trained().keys():
            trained.set(done)
        return all(progress.ending for _, progress in now.values())

    polled(busy, look)

    def each(view: Callable[[str, Recipe, Progress], TagChild], shown: run_view.Runs) -> TagChild:
        """With a place for every run, so that the columns stay put."""
        return side_by_side({n: view(n, *shown[n]) if n in shown else None for n in jobs})

    @render.ui
    def train_refusal() -> TagChild:
        return refused() and parts.refusal(refused())

    @render.ui
    def states() -> TagChild:
        if not runs():
            return parts.note(
                "Press Train. The design is fitted to the data's inputs and outputs, and gets the "
                "paper's sigmoid units, squared loss and plain SGD. A pinned one trains beside it."
            )
        return each(lambda _, *run: run_view.state(*run), runs())

    def drawn(view: Callable[[run_view.Runs], TagChild]) -> TagChild:
        begun = {name: run for name, run in runs().items() if run[1].points}
        return view(begun) if begun else tags.div("Drawn as it trains", class_="blank")

    @render.ui
    def losses() -> TagChild:
        return drawn(run_view.losses)

    @render.ui
    def gradients() -> TagChild:
        return drawn(run_view.gradients)

    @render.ui
    def verdicts() -> TagChild:
        return each(lambda *run: run_view.verdicts(run[2]), runs()) if runs() else None

    @render.ui
    def scripts() -> TagChild:
        if not trained():
            return parts.note("They appear when training ends.")
        return each(lambda *run: tags.pre(_script(*run)), trained())

    @render.ui
    def downloads() -> TagChild:
        def buttons(name: str, recipe: Recipe, _: Progress) -> TagChild:
            labels = {"model": "Download the model", "script": "Python lines"}
            if recipe.data.uploaded:
                labels["arrays"] = "Encoded rows"
            links = [
                ui.download_button(_PREFIXES[name] + key, text) for key, text in labels.items()
            ]
            return tags.div(links, class_="downloads")

        return each(buttons, trained()) if trained() else None

    def offer(name: str, key: str, file: str, content: Callable[..., bytes | str]) -> None:
        @session.output(id=_PREFIXES[name] + key)
        @render.download_button(filename=file)
        def download() -> Iterator[bytes | str]:
            yield content(*trained()[name])

    for name, prefix in _PREFIXES.items():
        offer(name, "model", prefix + MODEL_FILE, lambda _, progress: progress.model or b"")
        offer(name, "script", prefix + SCRIPT_FILE, functools.partial(_script, name))
        offer(name, "arrays", ARRAYS_FILE, lambda recipe, _: recipe.data.to_npz())

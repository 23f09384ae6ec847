"""The page in Chromium, from opening to downloading."""

import contextlib
import http.client
import importlib.util
import re
import shutil
import signal
import subprocess
import sys
import urllib.parse

import pytest

from commands import NAMES, trees, write, write_trees
from rsgcore import cli
from rsgcore._app import limits

if not importlib.util.find_spec("shiny"):
    pytest.skip("needs Shiny", allow_module_level=True)
if not (CHROMIUM := shutil.which("chromium") or shutil.which("chromium-browser")):
    pytest.skip("needs Chromium", allow_module_level=True)
playwright = pytest.importorskip("playwright.sync_api", reason="needs Playwright")
psutil = pytest.importorskip("psutil")
expect = playwright.expect

PATIENCE = 300  # seconds, which only a failure takes
MARKUP = "<img src=x onerror=window.ran=1>"
TABLE = f"{MARKUP},$x^$,kind\n" + "".join(
    f"{i},{i * 5 % 11}.5,{'<i>low' if i < 20 else '$high_'}\n" for i in range(40)
)


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    errors = tmp_path_factory.mktemp("server") / "errors"
    command = [sys.executable, "-m", "rsgcore", "app", "--port", "0"]
    with (
        errors.open("w") as log,
        subprocess.Popen(command, stdout=subprocess.PIPE, stderr=log, text=True) as process,
    ):
        try:
            found = re.search(r"http://127\.0\.0\.1:\d+/", process.stdout.readline())
            assert found, errors.read_text()
            process.url = found[0]
            yield process
            process.send_signal(signal.SIGINT)
            process.wait(PATIENCE)
        finally:
            process.kill()
    assert "Traceback" not in errors.read_text(), errors.read_text()


@pytest.fixture(scope="module")
def browser():
    """One context, so that Shiny's scripts are fetched once."""
    expect.set_options(timeout=PATIENCE * 1000)
    with playwright.sync_playwright() as driver:
        chromium = driver.chromium.launch(executable_path=CHROMIUM, timeout=PATIENCE * 1000)
        context = chromium.new_context(viewport={"width": 1280, "height": 800})
        context.set_default_timeout(PATIENCE * 1000)
        yield context
        chromium.close()


@pytest.fixture
def visit(server, browser):
    addresses, faults = [], []

    def opened():
        page = browser.new_page()
        page.on("request", lambda request: addresses.append(request.url))
        page.on("websocket", lambda socket: addresses.append(socket.url))
        page.on("pageerror", faults.append)
        # What the content security policy blocks is no request, but an error here.
        page.on("console", lambda line: line.type == "error" and faults.append(line.text))
        page.goto(server.url)
        expect(page.locator("#summary")).to_have_text("64-39-45-10 at keep 0.9")
        return page

    yield opened
    for page in browser.pages:
        page.close()
    assert {urllib.parse.urlsplit(each).netloc for each in addresses} == {netloc(server)}
    assert not faults


def netloc(server):
    return urllib.parse.urlsplit(server.url).netloc


def enter(page, **values):
    """Leaving a field sends it at once."""
    for name, value in values.items():
        page.fill(f"#{name}", str(value))
        page.locator(f"#{name}").blur()


def tab(page, name):
    page.get_by_role("tab", name=name).click()


def download(page, button, folder):
    expect(page.locator(button)).to_have_attribute("href", re.compile("download"))
    with page.expect_download() as started:
        page.click(button)
    started.value.save_as(path := folder / started.value.suggested_filename)
    return path


def assert_the_lines_repeat_the_model(page, folder, prefix=""):
    model = download(page, f"#{prefix}model", folder)
    downloaded = model.read_bytes()
    model.unlink()
    exec(download(page, f"#{prefix}script", folder).read_text("utf-8"), {})
    assert model.read_bytes() == downloaded


def assert_it_fits_the_window(page):
    """Sliders follow a new width on a timer of their own."""
    page.wait_for_function("() => document.documentElement.scrollWidth <= innerWidth")


def test_from_a_design_to_two_trained_models_on_an_uploaded_table(visit, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    page = visit()
    expect(page.locator("#network .widths span")).to_have_text(["64", "39", "45", "10"])
    expect(page.locator("#widths .chart svg")).to_be_visible()
    for result in "budget", "terms", "capacity":
        expect(page.locator(f"#{result} .status")).to_have_text("published")

    enter(page, input_width=10**6)
    expect(page.locator("#network .refusal")).to_contain_text("which no layer can have")
    enter(page, input_width=64)
    page.click("#pin")
    expect(page.locator("#network .drawing")).to_have_count(2)
    page.evaluate("$('#phi').data('ionRangeSlider').update({from: -4.5})")
    expect(page.locator("#phi-label .value")).to_have_text("3.2e-5")
    expect(page.locator("#summary")).to_contain_text("Current 64-12-45-10")

    page.set_viewport_size({"width": 360, "height": 740})
    assert_it_fits_the_window(page)
    tab(page, "Train")
    page.select_option("#source", "upload")
    with (large := tmp_path / "large.csv").open("wb") as file:
        file.truncate(limits.UPLOAD_BYTES + 1)
    page.set_input_files("#upload", large)
    expect(page.locator("#data_notes .refusal")).to_have_text(limits.UPLOAD_REFUSAL)
    (table := tmp_path / "<u>mine.csv").write_text(TABLE)
    page.set_input_files("#upload", table)
    expect(page.locator("#data_notes")).to_contain_text("2 inputs and 2 classes")
    expect(page.locator("#data_notes")).to_contain_text(re.compile("--ignore.*The flags are", re.S))
    expect(page.locator("#target option")).to_have_text([MARKUP, "$x^$", "kind"])
    expect(page.locator("#preview")).to_contain_text("<i>low")
    expect(page.locator("#summary")).to_contain_text(re.compile(r"Current 2-1\d-45-2"))

    enter(page, iterations=10**7)
    page.click("#train")
    expect(page.locator("#train_refusal")).to_contain_text("iterations must be from 1 to")
    enter(page, iterations=40)
    page.click("#train")
    expect(page.locator(".state")).to_have_text(["Finished: 40 of 40 updates"] * 2)
    expect(page.locator("#states")).to_contain_text("on <u>mine.csv")
    expect(page.locator("#gradients .legend")).to_contain_text("measured bound")
    expect(page.locator("#scripts pre")).to_contain_text([MARKUP] * 2)
    assert page.locator("img, u").count() == 0
    assert_it_fits_the_window(page)
    assert page.evaluate("[...$('pre')].every((lines) => lines.scrollWidth <= lines.clientWidth)")

    download(page, "#arrays", tmp_path)
    for prefix in "", "pinned_":
        assert_the_lines_repeat_the_model(page, tmp_path, prefix)
    assert cli.main(["predict", "model.safetensors", str(table), "--out", "predicted.csv"]) == 0
    assert len((tmp_path / "predicted.csv").read_text().splitlines()) == 41


@pytest.mark.parametrize("task", ["classes", "values"])
def test_from_a_table_to_a_fit_and_its_predictions_for_another(visit, task, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    x, classes, values = trees()
    y = [f"<i>{each}" for each in classes] if task == "classes" else values
    names = [MARKUP, *NAMES[1:]]
    write("trees.csv", ["y", *names], [[own, *row] for own, row in zip(y, x, strict=True)])
    write("new.csv", names[::-1], trees(12, seed=1)[0][:, ::-1])
    page = visit()
    tab(page, "Fit")
    page.click("#fit-start")
    expect(page.locator("#fit-refusal")).to_contain_text("no table to fit yet")
    page.set_input_files("#fit-upload", "trees.csv")
    expect(page.locator("#fit-data_notes")).to_contain_text("a regression")
    page.select_option("#fit-target", label="y")
    expect(page.locator("#fit-data_notes")).to_contain_text(re.compile("^3 inputs"))
    page.select_option("#fit-effort", label="Quick")
    page.click("#fit-start")
    expect(page.locator(".fit-state")).to_have_text("Finished")
    expect(page.locator("#fit-scores")).to_contain_text("Accuracy" if task == "classes" else "R²")
    expect(page.locator("#fit-agreement svg")).to_contain_text(
        "<i>0" if task == "classes" else "true"
    )
    expect(page.locator("#fit-importance svg")).to_contain_text(MARKUP[:20])

    page.set_input_files("#fit-new", write_trees("other.csv", x, classes))
    expect(page.locator("#fit-predicted .refusal")).to_contain_text("lacks the column")
    page.set_input_files("#fit-new", "new.csv")
    expect(page.locator("#fit-predicted")).to_contain_text("12 rows.")
    assert page.locator("img, #fit-predicted i").count() == 0
    page.set_viewport_size({"width": 360, "height": 740})
    assert_it_fits_the_window(page)

    words = "train trees.csv --target y --effort 0.25 --seed 0 --out ours"
    assert cli.main(words.split()) == 0
    interval = ["--interval", "0.9"] * (task == "values")
    assert cli.main(["predict", "ours", "new.csv", "--out", "ours.csv", *interval]) == 0
    for button, ours in (("#fit-model", "ours"), ("#fit-predictions", "ours.csv")):
        assert download(page, button, tmp_path).read_bytes() == (tmp_path / ours).read_bytes()


def test_a_fit_can_be_stopped(visit, tmp_path):
    page = visit()
    tab(page, "Fit")
    page.set_input_files("#fit-upload", write_trees(tmp_path / "trees.csv", *trees(20_000)[:2]))
    expect(page.locator("#fit-data_notes")).to_contain_text("3 classes")
    page.select_option("#fit-effort", label="Thorough")
    page.click("#fit-start")
    expect(page.locator(".fit-state")).to_have_text("Training")
    page.click("#fit-stop")
    expect(page.locator(".fit-state")).to_have_text("Stopped")
    expect(page.locator("#fit-start")).to_be_enabled()


def test_a_run_ends_at_stop_or_when_its_visitor_leaves_and_spares_the_other(
    visit, server, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    pages = leaver, stopper = visit(), visit()
    for page in pages:
        tab(page, "Train")
        enter(page, iterations=400_000, batch_size=1000)  # far beyond the test's end
    for page in pages:
        page.click("#train")
    expect(stopper.locator(".state")).to_contain_text(re.compile("Training: [1-9]"))
    stopper.click("#stop")
    expect(stopper.locator(".state")).to_contain_text("Stopped: ")
    expect(stopper.locator("#train")).to_be_enabled()
    expect(leaver.locator(".state")).to_contain_text("Training: ")
    expect(leaver.locator("#losses svg")).to_be_visible()

    children = psutil.Process(server.pid).children()
    (worker,) = (child for child in children if "--multiprocessing-fork" in child.cmdline())
    leaver.close()
    worker.wait(PATIENCE)
    assert_the_lines_repeat_the_model(stopper, tmp_path)


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({}, 200),
        ({"Host": "other.example"}, 403),
        ({"Origin": "http://other.example"}, 403),
        ({"Content-Length": str(limits.UPLOAD_BYTES + 1)}, 413),
    ],
)
def test_the_server_is_behind_its_guard(server, headers, status):
    with contextlib.closing(http.client.HTTPConnection(netloc(server), timeout=PATIENCE)) as link:
        link.request("GET", "/", headers=headers)
        assert link.getresponse().status == status

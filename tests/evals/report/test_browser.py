"""The pages, in a real Chromium."""

import shutil

import PIL.Image
import pytest

import tts_graph
from tests.evals.report.runs import HOSTILE, command
from tts_graph.evals.report.viewer import trace_page
from tts_graph.graph_runtime.task import read_task

playwright = pytest.importorskip("playwright.sync_api", reason="needs: pip install playwright")
expect = playwright.expect

OFFLINE = ["--disable-gpu", "--disable-quic", "--disable-background-networking"]


@pytest.fixture(scope="module")
def browser():
    path = shutil.which("chromium") or shutil.which("chromium-browser")
    if path is None:
        pytest.skip("needs chromium on PATH")
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=path, args=OFFLINE)


@pytest.fixture
def page(browser):
    """A tab that must end with no error, no request for another file, and no planted script run."""
    tab, faults = browser.new_page(), []
    tab.on("pageerror", faults.append)
    tab.on("console", lambda message: faults.append(message.text))
    tab.on("request", lambda r: r.is_navigation_request() or faults.append(r.url))
    yield tab
    assert not faults
    assert tab.evaluate("window.hacked") is None
    assert tab.evaluate(
        "[...document.images].every((one) => !one.checkVisibility() || one.naturalWidth)"
    )
    tab.close()


def listed(page):
    return page.locator("#list code")


def test_filters_find_what_a_strategy_fixed_and_broke(page, study_page):
    page.goto(study_page.as_uri())
    expect(listed(page)).to_have_count(13)
    page.select_option("#strategy", label="cot (budget 1024)")
    for show, ids in {
        "Fixed: baseline wrong, strategy right": ["q4", "q5", "q6", "q7", "q8", "q9"],
        "Broken: baseline right, strategy wrong": ["q0", "q1"],
        "Without a gold answer": ["q12"],
        "Failed": ["q11"],
    }.items():
        page.select_option("#show", label=show)
        expect(listed(page)).to_have_text(ids)
    expect(page.locator("#question .error")).to_contain_text("out of memory </script>")
    page.fill("#search", "nothing like it")
    expect(page.locator("#question")).to_have_text("No question matches.")


def test_a_question_shows_its_image_and_each_strategys_calls_as_text(page, study_page):
    page.goto(study_page.as_uri())
    page.fill("#search", "Question")
    page.click("#list button:has-text('q5')")
    expect(page.locator(".stem")).to_contain_text("<script>window.hacked=1</script>")
    expect(page.locator(".question img")).to_be_visible()
    page.click(".verdicts button:has-text('cot (budget 1024)'):has-text('fixed')")
    expect(page.locator(".call").first).to_contain_text("Think step by step.")
    assert HOSTILE in page.locator(".reply pre").text_content()
    page.click(".verdicts button:has-text('self_consistency n=5 (budget 1024)')")
    expect(page.locator(".call")).to_have_count(5)
    assert page.locator(".votes meter").first.evaluate("(meter) => meter.max") == 5


def test_the_picker_switches_models_and_a_phone_need_not_scroll_sideways(page, study_page):
    page.set_viewport_size({"width": 375, "height": 700})
    page.goto(study_page.as_uri())
    expect(page.locator(".advice .card:visible")).to_contain_text(["tiny-2B"])
    page.select_option("#model", "tiny-8B")
    expect(page.locator(".advice .card:visible")).to_contain_text(["tiny-8B"])
    expect(page.locator("figure:visible")).to_have_count(5)
    expect(page.locator(".stem")).to_be_visible()
    assert page.evaluate("document.documentElement.scrollWidth") <= 375


@pytest.mark.parametrize(
    ("limit", "ids"), [("--max-questions=1", ["q11", "q12"]), ("--max-megabytes=0", ["q12"])]
)
def test_a_page_at_its_limit_says_so_and_keeps_a_named_question(page, study, tmp_path, limit, ids):
    path = tmp_path / "few.html"
    command("report", study, "--html", path, limit, "--question", "q12", "--model", "tiny-2B")
    page.goto(path.as_uri())
    expect(listed(page)).to_have_text(ids)
    expect(page.locator("#found")).to_contain_text("only these of 13 rows")


def test_a_trace_is_a_page_of_its_own(page, tmp_path):
    given = {"question": HOSTILE, "images": [PIL.Image.new("RGB", (9, 9))], "choices": ["x", "y"]}
    replies = [f"{HOSTILE} \ud800 <answer>{letter}</answer>" for letter in "ABB"]
    graph = tts_graph.load("self_consistency", model=tts_graph.ScriptedModel(replies), n=3)
    html = trace_page(HOSTILE, read_task(*given.values(), None), graph.invoke(given))
    (tmp_path / "trace.html").write_text(html, encoding="utf-8")
    page.goto((tmp_path / "trace.html").as_uri())
    assert page.locator("h1").text_content() == HOSTILE
    expect(page.locator(".votes span")).to_have_text(["B", "2 votes", "A", "1 vote"])
    page.click("summary:has-text('chains[2]')")
    expect(page.locator(".reply:visible")).to_contain_text("<answer>B</answer>")
    expect(page.locator(".call .cost").first).to_contain_text(" s")

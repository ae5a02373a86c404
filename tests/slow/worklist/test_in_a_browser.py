"""The page in Chromium, opened from its file."""

import socket
from datetime import timedelta
from functools import cache

import pytest
from playwright.sync_api import expect

from reprobot.judging.judge import judge
from reprobot.rendering.comment import render
from reprobot.rendering.markdown import code, fence, fold
from reprobot.worklist.evidence import evidence_of
from reprobot.worklist.page import Worklist, write_page
from tests.support import runs
from tests.support.worklist import NOW, fingerprint, row, write

TEST = "def test_fold():\n    assert fold(1) < 2\n"
ROWS = {
    9: row("fixed", 400, "xx.", title="Zebra stripes vanish", causes=("inductor",), decision="bug"),
    10: row("fixed", 3, "x..", title="Apples fall upwards", fingerprint=fingerprint("Gravity"), url="ten.txt"),
    11: row("regression", 20, "?.x", title="Mangoes ripen late", causes=("inductor", "tf32")),
    12: row("reproduced", 8, "xxx", title="Pears fall upwards", fingerprint=fingerprint("Gravity")),
    13: row("inconclusive", 5, "???", title="Is this a plum?", question="symptom"),
    14: row("needs-repro", 6, title="Figs"),
    15: row("not-reproduced", 7, "...", title="Dates", decision="bug", disagreement="said bug"),
}
PHONE = {"viewport": {"width": 320, "height": 640}, "is_mobile": True, "has_touch": True}


@pytest.fixture(scope="module")
def small(tmp_path_factory):
    folder = tmp_path_factory.mktemp("small")
    write(folder, ROWS, {10: f"**Fixed.**\n\n{fold('Regression test', fence(TEST))}"})
    (folder / "ten.txt").write_text("The report")
    return folder


def names(page, within="main"):
    return page.locator(f"{within} .name:visible").all_inner_texts()


def focused(page):
    return page.evaluate("document.activeElement.closest('.row')?.dataset.name")


def overflows(page):
    return page.evaluate("document.documentElement.scrollWidth") > page.viewport_size["width"]


def test_the_sections_come_in_the_order_of_the_work(visit, small):
    page = visit(small)
    sections = {one.get_attribute("id"): one for one in page.locator("section").all()}
    assert [(name, names(page, f"#{name}")) for name in sections] == [
        ("fixed", ["#10", "#9"]),
        ("regressions", ["#11"]),
        ("duplicates", ["#10", "#12"]),
        ("maintainer", ["#13"]),
        ("reporter", ["#14"]),
        ("rest", ["#15"]),
    ]
    expect(page.locator("#duplicates h3")).to_contain_text("Both raise Gravity")
    expect(page.locator("#agreement")).to_contain_text("1 of the 2 that they have decided (50%)")
    expect(sections["regressions"].get_by_role("img")).to_have_accessible_name(
        "2.4.0: other error, 2.5.0: clean, 2.6.0: reproduced"
    )
    expect(sections["regressions"].locator("time")).to_have_text("20 days")


def test_search_filters_and_order_combine_and_outlast_a_reload(visit, small):
    page = visit(small)
    page.get_by_label("Search").fill("UPWARDS fall")
    assert names(page) == ["#10", "#10", "#12"]
    expect(page.get_by_role("status")).to_have_text("2 of 7 match.")
    page.get_by_label("Search").fill("test_fold")
    assert names(page, "#fixed") == ["#10"]
    page.get_by_label("Search").fill(".*(")
    expect(page.get_by_role("status")).to_have_text("No issue matches.")
    page.get_by_role("button", name="Clear").click()
    expect(page.locator(".row:visible")).to_have_count(8)
    for order, wanted in (("oldest", "#9"), ("title", "#10"), ("name", "#9"), ("", "#10")):
        page.get_by_label("Order").select_option(order)
        assert names(page, "#fixed")[0] == wanted
    page.get_by_label("Cause").select_option("inductor")
    assert names(page) == ["#9", "#11"]
    page.get_by_label("Verdict").select_option("regression")
    page.reload()
    assert names(page) == ["#11"]
    assert page.locator("nav b").all_inner_texts() == ["0", "1", "0", "0", "0", "0"]
    assert names(visit(small, "?verdict=disputed&sort=constructor&cause=gone")) == ["#15"]


def test_it_works_by_keyboard_alone(visit, small):
    page = visit(small, permissions=["clipboard-read", "clipboard-write"])
    press = page.keyboard.press
    for key, name in (("j", "#10"), ("j", "#9"), ("j", "#11"), ("k", "#9")):
        press(key)
        assert focused(page) == name
    press("/")
    page.keyboard.type("apples joke")
    assert names(page) == []
    press("Escape")
    page.keyboard.type("apples")
    for key in ("Enter", "Enter", "Tab", "Enter"):
        press(key)
    expect(page.locator("#fixed pre")).to_be_visible()
    press("Tab")
    press("Enter")
    expect(page.locator("#fixed .listing button")).to_have_text("Copied")
    assert page.evaluate("navigator.clipboard.readText()") == TEST
    press("Escape")
    expect(page.locator("#fixed pre")).to_be_hidden()
    press("o")
    expect(page.locator("body")).to_have_text("The report")


def test_without_scripts_every_row_still_opens(visit, tmp_path):
    write(tmp_path, {number: row("regression") for number in range(20, 50)} | ROWS)
    page = visit(tmp_path, java_script_enabled=False)
    assert len(names(page)) == 38
    expect(page.get_by_label("Search")).to_be_hidden()
    page.locator("#regressions summary").last.click()
    expect(page.locator("#regressions .evidence").last).to_be_visible()


# For each piece of text, its contrast with what lies behind it, as WCAG defines it. A canvas mixes the colours.
CONTRASTS = """() => {
  const canvas = new OffscreenCanvas(1, 1).getContext("2d", { willReadFrequently: true });
  const luminance = (colours) => {
    for (canvas.fillStyle of colours) canvas.fillRect(0, 0, 1, 1);
    const [r, g, b] = [...canvas.getImageData(0, 0, 1, 1).data].map((one) => ((one / 255 + 0.055) / 1.055) ** 2.4);
    return 0.2126 * r + 0.7152 * g + 0.0722 * b + 0.05;
  };
  const behind = (one) => (one ? [...behind(one.parentElement), getComputedStyle(one).backgroundColor] : []);
  return [...document.querySelectorAll("body *")].filter((one) => one.checkVisibility()).map((one) => {
    const [back, text] = [luminance(behind(one)), luminance([getComputedStyle(one).color])];
    return [Math.max(back / text, text / back), text > back, one.className];
  });
}"""


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_all_text_can_be_read_and_outcomes_differ_in_more_than_colour(visit, small, scheme):
    page = visit(small, color_scheme=scheme)
    found = page.evaluate(CONTRASTS)
    assert [name for contrast, _, name in found if contrast < 4.5] == []
    assert {is_light_text for _, is_light_text, _ in found} == {scheme == "dark"}
    for aspect in ("content", "borderRadius", "borderColor"):
        looks = f"marks => marks.map((one) => getComputedStyle(one, '::before').{aspect})"
        assert len(set(page.locator("#regressions .mark").evaluate_all(looks))) == 3


def test_hostile_text_stays_text_and_fits_a_phone(visit, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        url = f"http://127.0.0.1:{listener.getsockname()[1]}"
        texts = [
            "<script>alert(1)</script>",
            f'"><img src={url}/a onerror=alert(2)>',
            "' autofocus onfocus='alert(3)",
            "</summary></details></li></ol></section><h1>mine</h1><!--",
            f"</title></style></script><link rel=stylesheet href={url}/b><iframe src={url}/c></iframe>",
            f'<meta http-equiv=refresh content="0;url={url}/d"><base href={url}>',
            f"![x]({url}/e) [x](javascript:alert(4)) <a href='data:text/html,x' id=filters>x</a> **bold**",
            "{{ 7 * 7 }} {% raw %} ${alert(5)} &lt;b&gt; `<b>` __proto__",
            "<plaintext><svg onload=alert(6)><form id=status><style>* { display: none }</style>",
            f"</noscript><img src={url}/g> <a href='{url}/</noscript><img src=x>'>x</a>",
            "مرحبا 你好 " + "W" * 200,
        ]
        # These come first, so that each text is also in a packed row.
        rows, comments = {f"plain {number}": row("fixed", 0) for number in range(25)}, {}
        for text in texts:
            same = {"title": text, "fingerprint": fingerprint(text)}
            rows[text] = row("fixed", **same).model_copy(update={"versions": ((text, "clean"),)})
            rows[f"again {text}"] = row("reproduced", **same, decision="duplicate", original=text, disagreement=text)
            # As the bot quotes it, and as someone who edits the comment can write it.
            comments |= {f"again {text}": f"{code(text, 999)}\n\n{fence(text)}", text: f"{text}\n\n<div>\n{text}"}
        rows["reversed"] = row("needs-repro", title="a\u202eb\x00c\x1b[31m")
        write(tmp_path, rows, comments, title=texts[4], prefix="")
        page = visit(tmp_path, **PHONE)
        page.get_by_label("Search").fill("&lt;b&gt; `<b>` {{")
        assert page.locator("#fixed .title").all_text_contents() == [texts[7]]
        page.get_by_role("button", name="Clear").click()
        page.locator("#fixed .more").click()
        page.locator("details").evaluate_all("all => all.forEach((one) => (one.open = true))")

        assert page.locator("#fixed .title").all_text_contents()[25:] == texts
        assert page.locator("#duplicates .title").all_text_contents() == [text for text in texts for _ in range(2)]
        assert page.locator("#duplicates pre").all_text_contents() == [f"{text}\n" for text in texts]
        assert page.locator("#reporter .title").text_content() == "a\ufffdb\ufffdc"
        assert page.title() == f"{texts[4]} · reprobot"
        assert page.locator("#duplicates .group > .rows > .row").count() == 2 * len(texts)
        foreign = "script, style, img, iframe, svg, link, meta, base, form, h1, .row [id], a[href]:not([href^=http])"
        assert page.locator("main").locator(foreign).count() == 0
        assert not overflows(page)
        assert visit.complaints == []

        # The policy is a second defence: markup that did get in could neither run nor load anything.
        planted = f"<img src={url}/f><script>alert(7)</script>"
        (tmp_path / "index.html").write_text((tmp_path / "index.html").read_text() + planted)
        visit(tmp_path)
        assert ["Content Security Policy" in complaint for complaint in visit.complaints] == [True, True]
        visit.complaints.clear()
        listener.setblocking(False)
        with pytest.raises(BlockingIOError):
            listener.accept()


def test_on_a_phone_a_tap_opens_a_row_and_nothing_is_cut_off(visit, tmp_path):
    plan, results = runs.matrix({f"2.{minor}.0": runs.bad() if minor % 2 else runs.ran() for minor in range(4, 14)})
    long = row("regression", 300, ".x.x.x.x.x", title="A title " * 20, causes=("inductor", "dynamic-shapes"), url="x")
    write(tmp_path, {123456: long}, {123456: render(plan, results, judge(plan, results))})
    page = visit(tmp_path, **PHONE)
    page.locator(".title").tap()
    expect(page.locator("td.mark.reproduced")).to_have_count(5)
    expect(page.locator("table")).to_be_visible()
    boxes = [one.bounding_box() for one in page.locator(".name, time, .title, .tag, .strip .mark, select").all()]
    assert all(box["x"] >= 0 and box["x"] + box["width"] <= 320 for box in boxes)
    assert not overflows(page)


class ManyRows:
    """Stands in for the folder of saved rows, which would take longer to fill than the page does to write."""

    def __init__(self):
        plan, results = runs.matrix({"2.4.1": runs.bad(), "2.8.0": runs.bad(), "2.13.0": runs.ran()})
        self._comment = render(plan, results, judge(plan, results))
        verdicts = ("fixed", "regression", "reproduced", "needs-repro", "not-reproduced")
        self._rows = [row(verdict, strip="..xx.", causes=("inductor",)) for verdict in verdicts]

    def row(self, key):
        number = int(key)
        shared = fingerprint(f"Error{number // 20}") if number % 10 == 2 else None
        fields = {"title": f"Report number{number}x", "opened": NOW - timedelta(hours=number), "fingerprint": shared}
        return self._rows[number % 5].model_copy(update=fields)

    def comment(self, key):
        return self._comment


def test_5000_rows_open_and_answer_quickly(visit, small, tmp_path, monkeypatch):
    monkeypatch.setattr("reprobot.worklist.page.evidence_of", cache(evidence_of))
    write_page(Worklist("example/large", ManyRows(), {str(n): str(n) for n in range(5000)}, "#"), tmp_path, NOW)
    page = visit(small)
    session = page.context.new_cdp_session(page)
    # The page's own processor time, which other work on the machine does not add to.
    session.send("Performance.enable", {"timeDomain": "threadTicks"})

    def seconds(action):
        def spent():
            page.evaluate("new Promise((drawn) => requestAnimationFrame(() => setTimeout(drawn)))")
            metrics = session.send("Performance.getMetrics")["metrics"]
            return next(metric["value"] for metric in metrics if metric["name"] == "ThreadTime")

        before = spent()
        action()
        taken = spent() - before
        print(f"{taken:.2f} s")
        return taken

    assert seconds(lambda: page.goto((tmp_path / "index.html").as_uri(), timeout=120_000)) < 4
    assert page.locator("nav b").all_inner_texts() == ["1,000", "1,000", "500", "0", "1,000", "1,500"]
    assert len(names(page)) < 130
    assert seconds(lambda: page.locator("[name=sort]").select_option("oldest")) < 1
    assert names(page, "#fixed")[0] == "#4995"
    assert seconds(page.locator("#fixed .more").click) < 1
    assert (len(names(page, "#fixed")), focused(page)) == (125, "#4870")
    assert seconds(lambda: page.locator("[name=q]").fill("number2504x")) < 1
    assert names(page) == ["#2504"]
    expect(page.locator("#status")).to_have_text("1 of 5,000 match.")

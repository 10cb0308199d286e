"""The page in Chromium: two TAs, by keyboard alone, one in each theme, at 1280 px."""

from urllib.parse import urlsplit

from playwright.sync_api import expect

from autograder.feedback.write import write_feedback
from autograder.model.course import Course
from tests.handout.browsing import PATIENCE, chromium, screenshot
from tests.marking.support import serving, stored, submit
from tests.support import run

OUT_OF_SIGHT = """[...document.querySelectorAll("#brief, #answer, .item, #mark .primary, footer .key")]
    .map((each) => each.getBoundingClientRect())
    .filter((box) => box.right > innerWidth || box.bottom > innerHeight).length"""


class Tab:
    def __init__(self, browser, link, theme):
        self.page = browser.new_page(viewport={"width": 1280, "height": 720}, color_scheme=theme)
        self.page.set_default_timeout(PATIENCE)
        self.loads, self.errors, self.hosts = [], [], set()
        self.page.on("load", lambda page: self.loads.append(page))
        self.page.on("pageerror", lambda error: self.errors.append(error))
        self.page.on("request", lambda request: self.hosts.add(urlsplit(request.url).hostname))
        self.page.goto(link)
        self.press()

    def press(self, *keys):
        for key in keys:
            self.page.keyboard.press(key)
            self.page.wait_for_selector("body[aria-busy=false]")
        self.page.wait_for_selector("body[aria-busy=false]")

    def type(self, text):
        self.page.keyboard.type(text)

    def text(self, selector):
        return self.page.inner_text(selector)

    def student(self):
        assert self.text("#whose").startswith("Student ")
        self.press("n")
        return self.text("#whose")

    def go_to(self, words):
        for _ in range(7):
            if words in self.text("#answer"):
                return
            self.press("ArrowRight")
        raise AssertionError(f"no answer says {words}")

    def find(self, student):
        self.press("/")
        self.type(student)
        expect(self.page.locator("#found")).to_have_text(student)
        self.press("Enter")


def test_two_tas_mark_by_keyboard(folder):
    with chromium() as first, serving(folder, "ps", "Ada", "Ben") as (server, links):
        ada, ben = (Tab(first.context.browser, *each) for each in zip(links, ("light", "dark"), strict=True))
        paper = [tab.page.evaluate("getComputedStyle(document.body).backgroundColor") for tab in (ada, ben)]
        assert paper == ["rgb(255, 255, 255)", "rgb(23, 28, 37)"]

        ada.press("Enter")
        ada.go_to("<script>")
        assert ada.page.title() == "Marking ps"
        ada.go_to("zero is not negative")
        ada.press("Enter")  # alone, it gives no silent 0
        assert stored(folder, "ann") == (0, True)
        ada.press("1", "2", "Enter")
        assert stored(folder, "ann") == (2, False) and "zero is not negative" not in ada.text("#answer")
        ada.press("z")
        assert stored(folder, "ann") == (0, True) and ada.student() == "ann"
        ada.press("2", "c")
        ada.type("Say *why*: $x^2$")
        expect(ada.page.locator("#preview math")).to_be_visible()
        ada.press("Enter")
        assert stored(folder, "ann") == (1, False)

        ada.go_to("either")
        ben.press("Enter")
        assert ben.student() != ada.student() == "cat"
        for tab, name in ((ada, "marking-light"), (ben, "marking-dark")):
            assert tab.page.evaluate(OUT_OF_SIGHT) == 0
            screenshot(tab.page, name)
        ben.go_to("No idea")
        ben.press("0", "c", "ArrowDown")
        assert ben.page.input_value("#comment") == "Say *why*: $x^2$"
        ben.press("Enter")
        assert stored(folder, "dan") == stored(folder, "eve") == (0, False)

        # Ben marks the answer that Ada has open, from the student's own page.
        ben.find("cat")
        ben.press("p", "ArrowDown")
        ben.type("1,5")
        ben.press(*["ArrowDown"] * 3)
        ben.type("asked in class")
        ben.press("Enter")
        ada.press("1", "2", "Enter", "Enter")
        assert "Not saved. Ben gave it 1.5" in ada.text("#alert") and stored(folder, "cat") == (1.5, False)
        ada.press("Escape", "Enter")
        assert stored(folder, "cat") == (2, False)

        ada.press("r")
        ada.type("-1")
        ada.press("Tab")
        ada.type("Rambles")
        ada.press("Enter")
        assert "Rambles" in ada.text("#items")
        ada.go_to("in the dark")
        ada.press("f")
        ada.type("Off topic?")
        ada.press("Enter")
        ben.press("q")
        assert "Ada flagged why: Off topic?" in ben.text("#view")
        ben.press("Enter", "p", "Enter")
        assert "Nothing needs a person" in ben.text("#view")

        ada.go_to("<script>")
        server.kill()
        server.wait()
        ada.press("1", "c")
        ada.type("Kept")
        ada.press("Enter")
        assert "Not saved" in ada.text("#alert") and ada.page.input_value("#comment") == "Kept"
        with serving(folder, "ps", "Ada", "Ben", port=urlsplit(links[0]).port) as (_, again):
            ada.press("Enter")
            assert again == links and stored(folder, "fay") == (1, False) and ada.page.is_hidden("#alert")
            run(folder, "chainrule", "mark", "ps", "--revoke", "Ben")
            ben.press("h")
            assert "revoked" in ben.text("#alert")
        for tab in (ada, ben):
            assert len(tab.loads) == 1 and not tab.errors and tab.hosts <= {"127.0.0.1", None}

        submit(folder, "gus", None, body=" + ".join(["x / 60"] * 120))
        run(folder, "chainrule", "grade", "ps")
        write_feedback(Course.open(), "ps", ["gus"], jobs=1)
        first.goto((folder / "feedback/gus/ps/sums.html").as_uri())
        assert first.eval_on_selector("pre.answer", "(code) => code.scrollWidth <= code.clientWidth")

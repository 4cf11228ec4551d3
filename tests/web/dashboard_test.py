"""The dashboard in a real browser."""

import re
import subprocess
import unittest

from browser import ENTER, ESCAPE, RIGHT, TAB, UP, running_browser
from served import BIN, ServedTest, wait_for


class Dashboard(ServedTest):
    def setUp(self) -> None:
        super().setUp()
        self.page = self.enterContext(running_browser())

    def tearDown(self) -> None:
        self.assertEqual(self.page.problems(), [])

    def show(self, name: str) -> None:
        self.page.open(self.access["link"])
        self.page.click(name)
        self.page.await_text(name, "h1")

    def test_logging_in_and_the_empty_and_error_states(self) -> None:
        page = self.page
        page.open(self.access["url"] + "/?token=wrong")
        page.await_text("That token is not")
        page.photograph("login")
        page.evaluate("document.querySelector('input').focus()")
        page.press(self.access["token"] + ENTER)
        page.await_text("Nothing is running")
        self.assertNotIn("token", page.evaluate("location.href"))
        page.send("/refresh", {})
        page.await_text("No topology has ended yet")
        page.open(self.access["url"] + "/#/topologies/none")
        page.await_text("there is no topology named 'none'")
        page.click("Cluster")
        page.await_text("ready")
        loaded = page.evaluate("performance.getEntriesByType('resource').map(each => each.name)")
        self.assertEqual([url for url in loaded if not url.startswith(self.access["url"] + "/api/")], [])
        self.command("millrace", "down")
        page.await_text("The master does not answer. What you see is from before.")
        page.photograph("unreachable")

    def test_watching_and_operating_by_keyboard(self) -> None:
        page = self.page
        self.command("operated", "--detach")
        self.show("clicks")
        page.await_text("enrich", ".node.bottleneck")
        page.await_text('The hot key "/home"')
        wait_for("some history", lambda: page.evaluate("document.querySelectorAll('.chart .line').length") == 3)
        page.photograph("topology")
        page.press(TAB + ENTER)
        page.await_text("Pause clicks?", "dialog[open]")
        page.press(ESCAPE)
        self.assertEqual(self.api("GET", "topologies/clicks")["state"], "running")
        page.press(ENTER + TAB + ENTER)
        page.await_text("paused", ".badge")
        page.press(ENTER + TAB + ENTER)
        page.await_text("running", ".badge")

        page.press(TAB + ENTER + UP + ENTER)
        page.await_text("unit 'clicks' has the state 'next'", "dialog[open]")
        page.photograph("refusal")
        page.press(ESCAPE + ENTER + TAB + UP + ENTER)
        page.await_text("enrich×3", ".node")
        page.click("Units")
        for text in ("enrich-2", "Longest pause", "rescaling 'enrich' to 3 tasks", "printed by enrich", '"page":"/'):
            page.press(RIGHT)
            page.await_text(text, "[role=tabpanel]")
        page.click("Dark")
        self.assertEqual(page.evaluate("getComputedStyle(document.documentElement).colorScheme"), "dark")
        page.photograph("tap")
        page.click("Kill")
        page.click("Kill", "//dialog")
        page.await_text("killed", ".badge")
        self.command("operated", "--detach")
        page.click("Cluster")
        page.await_text("the input was not finished")
        page.photograph("cluster")

    def test_odd_text_stays_text(self) -> None:
        self.command("operated", "--detach", "--shape", "odd")
        self.show("odd")
        self.page.await_text("<b>archive</b>", ".node")
        for tab, text in (("Errors", "stack:"), ("Logs", "report <img"), ("Tap", "<img src=x"), ("Settings", "***")):
            self.page.click(tab)
            self.page.await_text(text, "[role=tabpanel]")
            self.assertEqual(self.page.evaluate("document.querySelectorAll('img, b').length"), 0)
        self.assertNotIn("hunter2", self.page.evaluate("document.body.textContent"))
        self.page.open(f"{self.access['url']}/?token={self.access['read_only_token']}")
        self.page.click("odd")
        self.page.click("Tap")
        self.page.await_text("The read-only token cannot see this")

    def test_fifty_units_do_not_overlap(self) -> None:
        self.command("operated", "--detach", "--shape", "fifty")
        self.show("fifty")
        self.page.await_text("enrich", ".node.bottleneck")
        self.page.photograph("fifty")
        fused = self.api("GET", "topologies/fifty")["units"][2:]
        self.assertLess(sum(unit["busy"] for unit in fused), 0.5)
        boxes = self.page.evaluate("[...document.querySelectorAll('.box')].map(box => box.getBoundingClientRect())")
        self.assertEqual(len(boxes), 50)
        for box in boxes:
            self.assertGreater(box["width"], 150)
            self.assertEqual([other for other in boxes if abs(other["x"] - box["x"]) < box["width"]
                              and abs(other["y"] - box["y"]) < box["height"]], [box])

    def test_a_local_run_serves_the_same_page(self) -> None:
        log = self.home / "told"
        with log.open("w") as out, subprocess.Popen([BIN / "operated", "--ui"], stdout=out, stderr=out,
                                                    env=self.environment) as run:
            try:
                self.page.open(wait_for("the link", lambda: re.findall(r"http://\S+token=\w{64}", log.read_text()))[0])
                self.page.await_text("enrich", ".node.bottleneck")
                for tab, text in (("Logs", "enrich has started"), ("Logs", "report /home"), ("Tap", '"page":"/')):
                    self.page.click(tab)
                    self.page.await_text(text, "[role=tabpanel]")
                self.page.click("Kill")
                self.page.click("Kill", "//dialog")
                self.assertEqual(run.wait(90), 1)
                self.assertIn("clicks was killed", log.read_text())
            finally:
                run.kill()


if __name__ == "__main__":
    unittest.main()

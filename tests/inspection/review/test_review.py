"""``mmseg-shm review``: the real server, and a real browser."""

import json
import re
from http.client import HTTPConnection
from types import SimpleNamespace
from urllib.parse import urlsplit

import numpy as np
import pytest
from PIL import Image
from selenium.webdriver import ActionChains, Keys
from selenium.webdriver.common.by import By
from selenium.webdriver.support.ui import WebDriverWait


@pytest.fixture
def inspected(drawn_folder, run_cli):
    """Cracks 4, 6 and 8 pixels wide from (20, 30) to (180, 110), with no scale."""
    arguments = [*drawn_folder("a.jpg", "b.jpg", "c.jpg"), "--class", "crack=255"]
    run_cli(*arguments)
    return arguments


@pytest.fixture
def serve(inspected, start_program, tmp_path):
    def start():
        process = start_program("mmseg-shm", "review", tmp_path / "out", "--no-browser")
        address = re.search(r"http://\S+", process.stdout.readline())[0]
        parts = urlsplit(address)

        def ask(path, body=None, prefix=parts.path, **headers):
            connection = HTTPConnection(parts.netloc)
            sent = {"Content-Type": "application/json", "Origin": f"http://{parts.netloc}", **headers}
            connection.request("POST" if body else "GET", prefix + path, body and json.dumps(body), sent)
            return connection.getresponse().status

        def end():
            process.terminate()
            assert process.wait() == 0

        return SimpleNamespace(process=process, address=address, ask=ask, end=end)

    return start


def press(browser, *keys, answer="Saved"):
    browser.execute_script("document.getElementById('saved').textContent = ''")
    ActionChains(browser).send_keys(*keys).perform()
    WebDriverWait(browser, 20).until(lambda _: browser.find_element(By.ID, "saved").text.startswith(answer))


def mark(browser, tool, points, lengths=()):
    browser.find_element(By.ID, "whole").click()
    browser.find_element(By.ID, f"tool-{tool}").click()
    for x, y in points:
        script = "const at = new DOMPoint(...arguments).matrixTransform(stage.getScreenCTM()); return [at.x, at.y]"
        actions = ActionChains(browser, duration=0)
        actions.w3c_actions.pointer_action.move_to_location(*map(round, browser.execute_script(script, x, y))).click()
        actions.perform()
    for field, length in zip(browser.find_elements(By.NAME, "length"), lengths, strict=True):
        field.send_keys(length)
    press(browser, Keys.ENTER)


def test_decisions_by_keyboard_outlive_a_killed_server_and_a_rerun(serve, browser, inspected, run_cli, rows, tmp_path):
    server = serve()
    browser.get(f"{server.address}#photo=c.jpg&finding=1")
    press(browser, "3")
    browser.find_element(By.NAME, "note").click()
    press(browser, "=leaks, <b>badly", Keys.ESCAPE)
    press(browser, Keys.ARROW_RIGHT, "r")
    server.process.kill()
    server.process.wait()
    press(browser, "a", answer="Not saved")

    server = serve()
    browser.get(f"{server.address}#photo=a.jpg&finding=1")
    press(browser, "a")
    server.end()
    run_cli(*inspected, "--mm-per-px", 0.1)
    keys = ("photo", "review", "condition_state", "confirmed_state", "note")
    assert [tuple(map(row.get, keys)) for row in rows(tmp_path / "out")] == [
        ("c.jpg", "accepted", "fair", "poor", "'=leaks, <b>badly"),
        ("a.jpg", "accepted", "fair", "", ""),
        ("b.jpg", "rejected", "fair", "", ""),
    ]
    areas = {row["photo"]: float(row["crack area (mm²)"]) for row in rows(tmp_path / "out", "quantities.csv")}
    assert areas["b.jpg"] == 0 < areas["a.jpg"]

    Image.new("L", (200, 150)).save(tmp_path / "masks/c.png")
    run_cli(*inspected, "--mm-per-px", 0.1)
    assert [rows(tmp_path / "out")[-1][key] for key in keys[:2]] == ["c.jpg", "gone"]
    browser.get((tmp_path / "out/report.html").as_uri())
    assert "c.jpg, no. 1: crack, accepted, poor, =leaks, <b>badly" in browser.find_element(By.ID, "gone").text


def test_a_ruler_a_rectangle_a_region_and_a_drawn_crack(serve, browser, inspected, run_cli, rows, tmp_path):
    Image.new("L", (200, 150)).save(tmp_path / "masks/c.png")
    run_cli(*inspected)
    server = serve()
    browser.get(f"{server.address}#photo=a.jpg")
    mark(browser, "ruler", [(50, 130), (150, 130)], ["25,0"])
    mark(browser, "region", [(2, 2), (100, 2), (100, 148), (2, 148)])
    ActionChains(browser).send_keys(Keys.ARROW_RIGHT).perform()
    mark(browser, "rectangle", [(20, 30), (180, 30), (180, 110), (20, 110)], ["300", "400"])
    ActionChains(browser).send_keys(Keys.ARROW_RIGHT).perform()
    mark(browser, "drawn", [(20, 30), (100, 71), (180, 110)])
    server.end()

    found = {row["photo"]: row for row in rows(tmp_path / "out")}
    assert (found["a.jpg"]["id"], float(found["a.jpg"]["width_mm"])) == ("1", pytest.approx(1, rel=0.05))
    assert float(found["b.jpg"]["length_mm"]) == pytest.approx(500, rel=0.03)
    assert (found["c.jpg"]["id"], float(found["c.jpg"]["width_px"])) == ("D1", pytest.approx(8, rel=0.05))
    counted = rows(tmp_path / "out", "quantities.csv")[0]["crack length, 0.3 to 1.27 mm wide (mm)"]
    assert float(counted) == pytest.approx(float(found["a.jpg"]["length_mm"]) / 2, rel=0.05)


def test_reviewed_results_are_labels(serve, run_cli, capsys, tmp_path):
    server = serve()
    for photo, verdict in (("a.jpg", "accepted"), ("b.jpg", "rejected")):
        assert server.ask("decision", dict(photo=photo, id="1", fields=dict(review=verdict))) == 200
    server.end()
    labels = {path.stem: np.array(Image.open(path)) for path in (tmp_path / "out/reviewed").glob("*.png")}
    assert labels.keys() == {"a", "b"}
    assert np.array_equal(255 * labels["a"], Image.open(tmp_path / "masks/a.png"))
    assert not labels["b"].any()
    run_cli("init", "--images", tmp_path / "photos", "--labels", tmp_path / "out", "--out", tmp_path / "config.py")
    assert "crack: label value 1" in capsys.readouterr().out


def test_the_server_answers_only_its_own_page(serve, cli_error, inspected, tmp_path):
    (tmp_path / "out/report/link.jpg").symlink_to(tmp_path / "photos/a.jpg")
    server, change = serve(), dict(photo="a.jpg", id="1", fields=dict(review="rejected"))
    assert [server.ask(path) for path in ("", "photo/0")] == [200, 200]
    assert server.ask("", prefix="/wrong/") == server.ask("decision", change, Origin="http://example.org") == 403
    assert server.ask("", Host="example.org") in (400, 403)
    for path in ("report/../../photos/a.jpg", "report/%2e%2e/masks/a.png", "report/link.jpg", "photo/3"):
        assert server.ask(path) == 404
    for fields in (dict(review="maybe"), dict(gauge_mm="nan"), dict(confirmed_class="cat"), dict(was={})):
        assert server.ask("decision", {**change, "fields": fields}) == 400
    assert "Another running command" in cli_error(*inspected)
    assert not (tmp_path / "out/review.json").exists()


def test_a_review_follows_its_photo_and_passes_to_no_other(serve, inspected, run_cli, rows, tmp_path):
    server = serve()
    for photo in ("a.jpg", "b.jpg"):
        assert server.ask("decision", dict(photo=photo, id="1", fields=dict(review="rejected"))) == 200
        assert server.ask("drawn", dict(photo=photo, points=[(20, 130), (180, 130)])) == 200
    server.end()
    for folder, suffix in (("photos", "jpg"), ("masks", "png")):
        (tmp_path / folder / f"a.{suffix}").rename(tmp_path / folder / f"z.{suffix}")
    Image.open(tmp_path / "photos/c.jpg").save(tmp_path / "photos/b.jpg")
    run_cli(*inspected)
    assert {(row["photo"], row["id"]): row["review"] for row in rows(tmp_path / "out")} == {
        ("z.jpg", "1"): "rejected",
        ("z.jpg", "D1"): "",
        ("b.jpg", "1"): "",
        ("c.jpg", "1"): "",
        ("b.jpg (replaced)", "1"): "gone",
        ("b.jpg (replaced)", "D1"): "gone",
    }


def test_a_review_outlives_the_geotagging_of_every_photo(serve, inspected, run_cli, rows, tmp_path):
    server = serve()
    assert server.ask("decision", dict(photo="a.jpg", id="1", fields=dict(review="rejected"))) == 200
    server.end()
    for comment in (b"tagged", b"again!"):
        for photo in (tmp_path / "photos").iterdir():
            whole = photo.read_bytes()
            photo.write_bytes(whole[:2] + b"\xff\xfe\x00\x08" + comment + whole[2:])
        run_cli(*inspected)
        reviews = {row["photo"]: row["review"] for row in rows(tmp_path / "out")}
        assert reviews == {"a.jpg": "rejected", "b.jpg": "", "c.jpg": ""}
    for folder, suffix in (("photos", "jpg"), ("masks", "png")):
        (tmp_path / folder / f"a.{suffix}").rename(tmp_path / folder / f"z.{suffix}")
    run_cli(*inspected)
    assert {row["photo"] for row in rows(tmp_path / "out") if row["review"] == "rejected"} == {"z.jpg"}

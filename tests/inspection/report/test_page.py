"""report.html in headless Chromium."""

import base64
import io
import re
import shutil

import numpy as np
import pytest
from PIL import Image
from pypdf import PdfReader
from selenium.webdriver import ActionChains, Keys
from selenium.webdriver.common.by import By
from selenium.webdriver.support.ui import WebDriverWait

from mmseg_shm.inspection.report.page import report_page
from mmseg_shm.inspection.results.stored import StoredResults
from mmseg_shm.inspection.review.reviewed import Reviewed

MARKUP = "<img src=x onerror=document.title=1> & #1%20.jpg"


@pytest.fixture
def page(browser, drawn_folder, drone_tags, run_cli, tmp_path):
    """Cracks 4, 6 and 8 pixels wide, and a clean photo, in a folder that was sent on without the photos."""
    arguments = drawn_folder("Pier 1/橋.jpg", MARKUP, "Pier 10/a.jpg", "clean.jpg", exif=drone_tags)
    Image.new("L", (200, 150)).save(tmp_path / "masks/clean.png")
    run_cli(*arguments, "--class", "</script><b>crack=255", "--mm-per-px", 0.18, "--structure", "<i>Mill Bridge")
    shutil.rmtree(tmp_path / "photos")
    browser.set_window_size(1400, 1000)
    browser.get(((tmp_path / "out").rename(tmp_path / "sent on") / "report.html").as_uri())
    yield browser
    assert browser.get_log("browser") == []


def one(page, selector):
    return page.find_element(By.CSS_SELECTOR, selector)


def column(page, heading):
    return [cell.text for cell in page.find_elements(By.CSS_SELECTOR, f"#table td[data-heading='{heading}']")]


def with_copies(page, folder, photos, findings):
    document = Reviewed(StoredResults(folder)).document()
    first = next(photo for photo in document["photos"] if photo["defects"])
    document["photos"] = [
        {**first, "photo": f"p{number}.jpg", "defects": first["defects"] * findings} for number in range(photos)
    ]
    (folder / "many.html").write_text(report_page(document))
    page.get((folder / "many.html").as_uri())


def test_it_shows_the_worst_first_with_names_as_text(page):
    assert (page.title, column(page, "State")) == ("Inspection report", ["poor", "fair", "fair"])
    assert column(page, "Finding") == ["Pier 10/a.jpg, no. 1", f"{MARKUP}, no. 1", "Pier 1/橋.jpg, no. 1"]
    assert set(column(page, "Class")) == {"</script><b>crack (crack)"}
    assert "<i>Mill Bridge" in one(page, "#about").text
    widths = "return [...document.querySelectorAll('.card img')].map((one) => one.naturalWidth)"
    assert page.execute_script(widths) == [400] * 3


def test_sorting_and_filtering(page):
    for _ in range(2):
        page.find_element(By.XPATH, "//th/button[.='Mean width']").click()
    assert column(page, "Finding")[0] == "Pier 1/橋.jpg, no. 1"
    one(page, "[name=state][value=fair]").click()
    assert column(page, "State") == ["fair", "fair"]
    one(page, "[name=state][value=poor]").click()
    assert len(column(page, "State")) == 3
    one(page, "[name=search]").send_keys("pier 1")
    assert column(page, "Finding") == ["Pier 1/橋.jpg, no. 1"]


def test_poor_cracks_on_columns_when_one_class_holds_cracks_and_spalls(browser, draw_crack, run_cli, tmp_path):
    cracks = [draw_crack([[(x, 20), (x, 250)]], width) for x, width in ((50, 10), (120, 3), (300, 10))]
    mask = np.full((400, 400), 1, np.uint8)
    mask[:, 200:], mask[300:380, 40:140] = 2, 3
    mask[np.any([crack.mask for crack in cracks], 0)] = 3
    for folder, picture in (("photos", np.min([crack.photo for crack in cracks], 0)), ("masks", mask)):
        (tmp_path / folder).mkdir()
        Image.fromarray(picture).save(tmp_path / folder / "a.png")
    classes = ("--class", "column=1", "beam=2", "concrete_damage=3", "--mm-per-px", 0.2)
    run_cli("inspect", tmp_path / "photos", "--masks", tmp_path / "masks", *classes, "--out", tmp_path / "out")
    browser.get((tmp_path / "out/report.html").as_uri())
    assert len(column(browser, "Finding")) == 4
    one(browser, "[name=kind]").send_keys("crack")
    one(browser, "[name=component]").send_keys("column")
    one(browser, "[name=state][value=poor]").click()
    assert [re.match(r"[\d.]{3}", text)[0] for text in column(browser, "Mean width")] == ["2.0"]


def test_a_finding_opens_to_zoom_in_with_its_figures(page):
    page.find_elements(By.CSS_SELECTOR, ".card")[1].click()
    assert MARKUP in one(page, "#title").text
    assert "Max width (ringed)" in one(page, "#figures").text
    assert "-33.500000, -70.260000" in one(page, "#facts").text

    def left_and_width():
        return [float(number) for number in one(page, "#stage").get_dom_attribute("viewBox").split()[::2]]

    left, width = left_and_width()
    ActionChains(page).drag_and_drop_by_offset(one(page, "#stage"), 100, 0).send_keys("+").perform()
    assert left_and_width()[1] == width / 2
    assert left_and_width()[0] < left + width / 4 - 5
    bar, photo = one(page, "#scale-bar"), one(page, "#stage .photo")
    millimetres = float(bar.text.removesuffix(" mm"))
    assert bar.rect["width"] / photo.rect["width"] * 200 * 0.18 == pytest.approx(millimetres, rel=0.04)
    assert [one(page, name).is_displayed() for name in (".chosen", ".widest")] == [True, True]
    ActionChains(page).send_keys("o").perform()
    assert not one(page, ".chosen").is_displayed()


def test_back_and_reload_keep_the_place_and_the_focus_comes_back(page):
    one(page, "[name=state][value=fair]").click()
    one(page, "#table .link").send_keys(Keys.ENTER)
    assert page.switch_to.active_element == one(page, "#title")
    page.refresh()
    assert one(page, "#title").text == f"{MARKUP}, no. 1"
    page.back()
    WebDriverWait(page, 10).until(lambda _: not one(page, "#viewer").is_displayed())
    assert column(page, "State") == ["fair", "fair"]
    assert page.switch_to.active_element.text == f"{MARKUP}, no. 1"


def test_every_photo_is_listed_with_its_scale(page):
    assert len(page.find_elements(By.CSS_SELECTOR, "#photo-table tbody tr")) == 4
    one(page, "[name=having]").send_keys("clean")
    assert one(page, "#photo-table tbody").text.split() == ["clean.jpg", "clean", "0.18", "mm/px", "±", "2%,", "given"]


def test_on_a_phone_the_width_is_on_the_screen(page):
    metrics = dict(width=375, height=700, deviceScaleFactor=2, mobile=True)
    page.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", metrics)
    cell, whole = (
        one(page, "td[data-heading='Max width']").rect,
        page.execute_script("return document.body.scrollWidth"),
    )
    page.execute_cdp_cmd("Emulation.clearDeviceMetricsOverride", {})
    assert 0 < cell["x"] + cell["width"] <= whole <= 375


def test_600_findings_are_printed_whole(page, tmp_path):
    with_copies(page, tmp_path / "sent on", 600, 1)
    one(page, "[name=state]").click()
    printed = page.execute_cdp_cmd("Page.printToPDF", {"preferCSSPageSize": True})["data"]
    sheets = PdfReader(io.BytesIO(base64.b64decode(printed))).pages
    texts = [" ".join(sheet.extract_text().split()) for sheet in sheets]
    assert set(re.findall(r"p(\d+)\.jpg, no\. 1", " ".join(texts))) == set(map(str, range(600)))
    assert "Filter: state: fair. 600 of 600 findings." in " ".join(texts)
    for number, (sheet, text) in enumerate(zip(sheets, texts, strict=True), 1):
        assert f"Page {number} of {len(texts)}" in text
        assert tmp_path.name not in text
        if findings := text.count(", no. 1"):
            assert "Max width" in text
            assert sheet.get_contents().get_data().count(b" Do") >= findings


def test_3000_photos_are_shown_a_page_at_a_time(page, tmp_path):
    with_copies(page, tmp_path / "sent on", 3000, 4)
    one(page, "#table-pager button:last-child").click()
    assert one(page, "#table-pager span").text == "51 to 100 of 12000"
    assert page.execute_script("return document.querySelectorAll('*').length") < 3000


def test_a_report_with_no_findings(browser, drawn_folder, run_cli, tmp_path):
    run_cli(*drawn_folder("a.jpg"), "--min-area", 10**6)
    browser.get((tmp_path / "out/report.html").as_uri())
    assert "No defect was found" in one(browser, "#worst").text
    assert browser.get_log("browser") == []

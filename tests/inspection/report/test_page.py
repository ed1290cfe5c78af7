"""report.html in headless Chromium."""

import base64
import json
import os
import shutil

import pytest
from selenium import webdriver
from selenium.webdriver.common.by import By
from selenium.webdriver.support.ui import Select, WebDriverWait

from mmseg_shm.inspection.report.page import report_page

MARKUP = "<img src=x onerror=document.title=1> & #1%20.jpg"
OFFLINE = ("background-networking", "component-update", "sync", "quic", "gpu")


@pytest.fixture(scope="module")
def browser():
    program, driver = shutil.which("chromium") or shutil.which("google-chrome"), shutil.which("chromedriver")
    if not (program and driver):
        pytest.skip("needs chromium and chromedriver")
    options = webdriver.ChromeOptions()
    options.binary_location = program
    options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
    as_root = ["no-sandbox"] * (os.geteuid() == 0)
    for flag in ("headless", "no-first-run", "window-size=1400,1000", *as_root, *(f"disable-{one}" for one in OFFLINE)):
        options.add_argument(f"--{flag}")
    with webdriver.Chrome(options, webdriver.ChromeService(driver)) as browser:
        yield browser


@pytest.fixture
def page(browser, drawn_folder, drone_tags, run_cli, tmp_path):
    arguments = drawn_folder("橋/2.jpg", MARKUP, "橋/10.jpg", exif=drone_tags)
    run_cli(*arguments, "--class", "</script><b>crack=255", "--mm-per-px", 0.18)
    shutil.rmtree(tmp_path / "photos")
    browser.get(((tmp_path / "out").rename(tmp_path / "sent on") / "report.html").as_uri())
    yield browser
    assert browser.get_log("browser") == []


def column(page, number):
    return [cell.text for cell in page.find_elements(By.CSS_SELECTOR, f"#table td:nth-child({number})")]


def test_it_shows_the_worst_first_with_names_as_text(page):
    assert (page.title, column(page, 1)) == ("Inspection report", ["poor", "fair", "fair"])
    assert column(page, 3) == ["橋/10.jpg, no. 1", f"{MARKUP}, no. 1", "橋/2.jpg, no. 1"]
    assert set(column(page, 4)) == {"</script><b>crack"}
    assert "mm" in page.find_element(By.CSS_SELECTOR, ".card").text
    widths = "return [...document.querySelectorAll('.card img, #stage img')].map((one) => one.naturalWidth)"
    assert page.execute_script(widths) == [400] * 3 + [200] * 2


def test_sorting_and_filtering(page):
    heading = page.find_element(By.XPATH, "//th/button[.='Mean width']")
    for _ in range(2):
        heading.click()
    assert column(page, 3)[0] == "橋/2.jpg, no. 1"
    Select(page.find_element(By.ID, "state")).select_by_visible_text("fair")
    assert len(column(page, 1)) == 2
    page.find_element(By.ID, "search").send_keys("ONERROR")
    assert column(page, 3) == [f"{MARKUP}, no. 1"]


def test_a_finding_leads_to_its_photo_whose_layers_switch(page):
    page.find_elements(By.CSS_SELECTOR, ".card")[1].click()
    about = page.find_element(By.ID, "about").text
    assert MARKUP in about
    assert "Camera position (GPS): -33.500000, -70.260000" in about
    assert page.find_element(By.CSS_SELECTOR, "#stage .chosen").is_displayed()
    shown = []
    for _ in range(2):
        shown.append(page.find_element(By.CSS_SELECTOR, "#stage .layer0").is_displayed())
        page.find_element(By.ID, "show-layer0").click()
    assert shown == [True, False]


def test_it_prints(page):
    assert base64.b64decode(page.print_page()).count(b"/Type /Page\n") in (2, 3)


def test_a_thousand_photos_are_shown_a_page_at_a_time(page, tmp_path):
    document = json.loads((tmp_path / "sent on/inspection.json").read_text())
    first = document["photos"][0]
    document["photos"] = [
        {**first, "photo": f"{number}.jpg", "defects": first["defects"] * 10} for number in range(1000)
    ]
    (tmp_path / "sent on/many.html").write_text(report_page(document))
    page.get((tmp_path / "sent on/many.html").as_uri())
    page.find_element(By.ID, "later").click()
    WebDriverWait(page, 30).until(lambda _: page.find_element(By.ID, "shown").text == "51 to 100 of 10000")
    assert page.execute_script("return document.querySelectorAll('*').length") < 3000


def test_a_report_with_no_findings(browser, drawn_folder, run_cli, tmp_path):
    run_cli(*drawn_folder("a.jpg"), "--min-area", 10**6)
    browser.get((tmp_path / "out/report.html").as_uri())
    assert "No defect was found" in browser.find_element(By.ID, "worst").text
    assert browser.get_log("browser") == []

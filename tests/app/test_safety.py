"""The application holds students' data."""

import http.client
import io
import os
import re
import signal
import stat
import subprocess
import sys
from urllib.parse import urlsplit

import openpyxl
import polars as pl
import pytest

from nedelsky.app.pages import PAGES

HOSTILE = '"><script>alert(1)</script>{{7*7}}'


def test_every_address_needs_the_token(marked):
    stranger = marked.site.test_client()
    for rule in marked.site.url_map.iter_rules():
        address = re.sub("<.*>", "report.html", rule.rule)
        for query in ("", "?token=wrong", "?token=é"):
            response = stranger.open(address + query, method="POST" if "POST" in rule.methods else "GET")
            assert response.status_code == 403
            assert "Set-Cookie" not in response.headers


def test_the_token_becomes_a_strict_cookie_and_a_ticket_works_once(visitor):
    address = visitor.guard.address(visitor.guard.issue_ticket())
    cookie = visitor.site.test_client().get(address).headers["Set-Cookie"]
    assert cookie.startswith(f"nedelsky-{visitor.guard.port}=")
    assert {"HttpOnly", "SameSite=Strict"} <= set(cookie.split("; "))
    assert visitor.site.test_client().get(address).status_code == 403


@pytest.mark.parametrize(
    "headers",
    [
        {"Origin": "http://other.test"},
        {"Origin": "null"},
        {"Origin": "http://127.0.0.1:1"},
        {"Host": "other.test"},
    ],
)
def test_other_hosts_and_origins_are_refused_despite_the_token(visitor, headers):
    assert visitor.client.post("/do/demo", headers=headers).status_code == 403
    assert visitor.client.get(f"/?token={visitor.guard.token}", headers=headers).status_code == 403
    assert (visitor.desk.job, visitor.desk.exam) == (None, None)


def test_nothing_is_cached_and_the_report_is_sandboxed(marked):
    for address in ("/key", "/report.html", "/download/model.json", "/static/app.js", "/missing"):
        with marked.client.get(address) as response:
            policy = response.headers["Content-Security-Policy"]
            assert response.headers["Cache-Control"] == "no-store"
            assert "default-src 'none'" in policy
            assert ("sandbox" in policy) == ("unsafe" in policy) == (address == "/report.html")


def test_a_large_upload_is_refused(visitor):
    visitor.site.config["MAX_CONTENT_LENGTH"] = 1000
    response = visitor.post("upload", responses=("a.csv", "x" * 2000))
    assert (response.status_code, "limited" in response.text) == (413, True)
    assert not list(visitor.desk.folder.iterdir())


def test_no_path_comes_from_the_browser(visitor, exam, tmp_path):
    exam.key.write_csv(outside := tmp_path / "key.csv")
    page = visitor.do("upload", responses=("../escape.csv", exam.sheet.write_csv()), typed_key=str(outside))
    assert "Reading stopped" in page
    visitor.do(
        "options", remove="key", **dict.fromkeys(["key", "design", "version_map", "crossed"], str(outside))
    )
    assert (visitor.desk.exam.request.key, visitor.desk.exam.request.reading) == (None, {})
    assert {path.name for path in tmp_path.iterdir()} == {"desk", "key.csv"}
    assert all(re.fullmatch(r"upload-\w+\.csv", path.name) for path in visitor.desk.folder.iterdir())


def test_users_text_stays_text(visitor, exam):
    first = exam.key["item"][0]
    sheet = exam.sheet.rename({first: HOSTILE}).with_columns(id=pl.format("=1+{}{}", "id", pl.lit(HOSTILE)))
    key = exam.key.with_columns(pl.col("item").replace(first, HOSTILE))
    visitor.do("upload", responses=("<script>alert.csv", sheet.write_csv()), key=("k.csv", key.write_csv()))
    visitor.do("mark")
    visitor.do("marks", pass_mark="5", grade=HOSTILE, boundary="5")
    assert HOSTILE in visitor.do("edit", **{"points-0": "2", "topic-0": "=SUM(A1)"})
    for name in (*PAGES, "start", "report.html", "counts?pass_mark=<script>alert"):
        assert "<script>alert" not in visitor.source(f"/{name}")
    for name in ("corrections.xlsx", "corrected_key.xlsx", "changes.xlsx", "results.xlsx"):
        book = openpyxl.load_workbook(io.BytesIO(visitor.download(name)))
        cells = [cell for sheet in book for row in sheet for cell in row if str(cell.value).startswith("=")]
        assert {cell.data_type for cell in cells} == {"s"}


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no such signals.")
def test_the_command_serves_on_loopback_and_deletes_its_folder_when_stopped(tmp_path):
    command = [sys.executable, "-m", "nedelsky", "app", "--no-browser"]
    environment = os.environ | {"TMPDIR": str(tmp_path)}
    with subprocess.Popen(command, env=environment, stdout=subprocess.PIPE, text=True) as process:
        try:
            address = urlsplit(process.stdout.readline().split()[-1])
            assert address.hostname == "127.0.0.1"
            connection = http.client.HTTPConnection(address.netloc, timeout=60)
            connection.request("GET", f"/?{address.query}")
            assert connection.getresponse().status == 200
            connection.close()
            (folder,) = tmp_path.glob("nedelsky-*")
            assert stat.S_IMODE(folder.stat().st_mode) == 0o700
        finally:
            process.send_signal(signal.SIGTERM)
    assert not folder.exists()

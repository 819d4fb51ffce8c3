"""The application behind Flask's test client, and a small simulated exam for it."""

import html
import io
import re

import pytest

import nedelsky as nd
from nedelsky.app.desk import Desk
from nedelsky.app.guard import Guard
from nedelsky.app.site import create_site
from nedelsky.cli.application import analyze_command

PORT = 8123


class Visitor:
    """Someone who has opened the printed address."""

    def __init__(self, folder):
        self.desk, self.guard = Desk(folder, analyze_command), Guard(PORT)
        self.site = create_site(self.desk, self.guard)
        self.site.config.update(TESTING=True, SERVER_NAME=f"127.0.0.1:{PORT}")
        self.client = self.site.test_client()
        self.client.get(self.guard.address(self.guard.token))

    def post(self, action, **fields):
        """A file is a pair of its name and its text."""
        files = {
            name: (io.BytesIO(value[1].encode() if isinstance(value[1], str) else value[1]), value[0])
            for name, value in fields.items()
            if isinstance(value, tuple)
        }
        return self.client.post(f"/do/{action}", data={"revision": self.desk.revision} | fields | files)

    def do(self, action, **fields):
        """The words of the page that the form leads to."""
        response = self.post(action, **fields)
        assert response.status_code == 303
        while not self.client.get("/progress").json["done"]:
            pass
        return self.words(response.location)

    def source(self, address):
        response = self.client.get(address, follow_redirects=True)
        assert response.status_code == 200
        return response.text

    def words(self, address):
        return " ".join(html.unescape(re.sub("<[^>]*>", " ", self.source(address))).split())

    def download(self, name):
        response = self.client.get(f"/download/{name}")
        assert response.status_code == 200, self.desk.problem
        assert response.headers["Content-Disposition"] == f"attachment; filename={name}"
        return response.data

    @property
    def command(self):
        return html.unescape(re.search('<pre id="command">(.*)</pre>', self.source("/downloads"))[1])


@pytest.fixture
def visitor(tmp_path):
    (folder := tmp_path / "desk").mkdir()
    return Visitor(folder)


@pytest.fixture(scope="package")
def exam():
    return nd.simulate(120, 10, seed=3)


@pytest.fixture
def marked(visitor, exam):
    """A visitor whose exam is read and marked."""
    visitor.do(
        "upload", responses=("June exam.csv", exam.sheet.write_csv()), key=("key.csv", exam.key.write_csv())
    )
    visitor.do("mark")
    return visitor

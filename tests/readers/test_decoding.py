"""Code pages are read rightly, or refused until they are named."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from typer.testing import CliRunner

import nedelsky as nd
from nedelsky.cli import app
from nedelsky.readers.decoding import as_utf8

RUSSIAN = ["Иван Петров", "Анна Смирнова", "Фёдор Кузнецов", "Ольга Попова", "Юлия Козлова"]
CLEAR = [
    ("cp1252", ["Zoë"]),
    ("cp1252", ["José"]),
    ("cp1252", ["Niccolò Rossi", "Anna Cantù"]),
    ("cp1252", ["José Muñoz", "Jürgen Weiß", "Søren Kjær", "François Lefèvre"]),
    ("cp1250", ["Łukasz Wójcik", "Małgorzata Dąbrowska", "Paweł Zieliński"]),
    ("cp1250", ["Jiří Dvořák", "Tomáš Černý", "Zdeněk Růžička"]),
    ("cp1251", RUSSIAN),
    ("koi8-r", RUSSIAN),
    ("cp1253", ["Γιώργος Παπαδόπουλος", "Μαρία Νικολάου", "Ελένη Γεωργίου"]),
    ("cp949", ["김민준", "이서연", "박지훈", "최수빈"]),
]
UNCLEAR = [("gbk", ["李娜", "陈静"]), ("cp932", ["田中"]), ("big5", ["黃俊傑"]), ("cp1254", ["Çağrı"])]  # noqa: RUF001


def sheet(folder, names, encoding):
    text = "id,Q1,Q2\n" + "".join(f"{name},A,B\n" for name in names)
    (folder / "sheet.csv").write_bytes(text.encode(encoding))
    return folder / "sheet.csv"


@pytest.mark.parametrize(("encoding", "names"), CLEAR)
def test_a_code_page_that_shows_is_read(tmp_path, encoding, names):
    assert nd.read(sheet(tmp_path, names, encoding), "AB").persons["id"].to_list() == names


@pytest.mark.parametrize(("encoding", "names"), UNCLEAR)
def test_any_other_has_to_be_named(tmp_path, encoding, names):
    path = sheet(tmp_path, names, encoding)
    with pytest.raises(nd.InputError, match="name its `encoding`"):
        nd.read(path, "AB")
    assert nd.read(path, "AB", encoding=encoding).persons["id"].to_list() == names


@pytest.mark.parametrize("of_sheet", ["gbk", "utf-8", "utf-16"])
def test_the_named_encoding_is_for_every_file_that_is_not_unicode(tmp_path, of_sheet):
    (path := tmp_path / "sheet.csv").write_bytes("id,版,题\n李娜,1,A\n陈静,1,B\n".encode(of_sheet))
    (key := tmp_path / "key.csv").write_bytes("item,key\n题,A\n".encode("gbk"))
    (design := tmp_path / "design.csv").write_bytes("booklet,item\n1,题\n".encode("gbk"))
    data = nd.read(path, key, booklet="版", design=design, encoding="gbk")
    assert (data.items[0].name, data.persons["id"].to_list()) == ("题", ["李娜", "陈静"])


@pytest.mark.parametrize(
    ("options", "message"),
    [([], "--encoding"), (["--encoding", "hex"], "not a known"), (["--encoding", "ascii"], "not all text")],
)
def test_the_command_line_points_to_its_option(tmp_path, options, message):
    path = sheet(tmp_path, ["李娜"], "gbk")
    result = CliRunner().invoke(app, ["analyze", str(path), "--key", "AB", "--out", str(tmp_path), *options])
    assert result.exit_code == 1
    assert message in " ".join(result.output.split())


@settings(max_examples=500, deadline=None, derandomize=True)
@given(
    start=st.sampled_from(
        [
            "id,",
            "BM",
            "ID3",
            "MZ",
            "# coding: cp1251 ",
            "<meta charset=gbk>",
            "~{",
            "+AGE-",
        ]
    ),
    text=st.text(st.characters(codec="utf-8", min_codepoint=1)),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]),
)
def test_unicode_is_not_taken_for_a_code_page(start, text, encoding):
    assert as_utf8((start + text).encode(encoding), "a.csv") == ((start + text).encode(), [])

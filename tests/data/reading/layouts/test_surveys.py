"""The files of PISA, TIMSS and ENEM, as they are published."""

import numpy as np
import pytest

import nedelsky as nd

OMIT, STOP, MULTI, ABSENT = nd.Cell
MICRO = "NU_INSCRICAO;CO_PROVA_MT;TX_RESPOSTAS_MT;TX_GABARITO_MT"


def n_correct(data):
    return data.correct.sum(axis=1).tolist()


@pytest.mark.parametrize("key", [None, {"a": "scored", "b": "scored"}])
def test_eight_is_not_reached_in_pisas_scored_files(read_lines, key):
    data = read_lines("a,b", "0,1", "1,8", "8,7", key=key, codes="pisa-2009")
    assert data.cells.tolist() == [[0, 1], [1, STOP], [STOP, ABSENT]]


def test_timss_has_codes_for_not_administered(read_lines):
    data = read_lines("a,b", "1,2", "8,98", "2,1", key="11", codes="timss")
    assert data.cells.tolist() == [[0, 1], [ABSENT, ABSENT], [1, 0]]


def test_timss_marks_count_by_their_first_digit(read_lines):
    key = ["item,key,max_score", "a,scored,2", "b,scored,1"]
    data = read_lines("a,b", "20,0", "21,1", "10,1", "79,0", "99,1", "96,0", "98,1", key=key, codes="timss")
    assert data.cells.T.tolist() == [[2, 2, 1, 0, OMIT, STOP, ABSENT], [0, 1, 1, 0, 1, 0, 1]]


def test_timss_own_file_equals_the_scored_one(shared):
    folder = shared / "data" / "timss11_aus_twn"
    native = nd.read(folder / "responses_native_codes.csv", folder / "key.csv", codes="timss")
    scored = nd.read(folder / "responses.csv", folder / "key.csv", codes="timss")
    assert native.items == scored.items
    assert np.array_equal(native.cells, scored.cells)


def test_enems_absentees_differ_from_those_who_left_the_sheet_blank(read_lines):
    data = read_lines(f"{MICRO};TP_PRESENCA_MT", "1;7;AB;AC;1", "2;7;..;AC;1", "3;7;..;AC;0", "4;;..;;2")
    assert data.cells.tolist() == [[0, 1], [STOP, STOP], [ABSENT, ABSENT], [ABSENT, ABSENT]]


def test_an_item_annulled_in_one_booklet_counts_in_the_other(read_lines):
    items = ["CO_PROVA;CO_POSICAO;CO_ITEM", "7;1;a", "7;2;b", "8;1;b", "8;2;a"]
    lines = f"{MICRO};Q001;NU_NOTA_COMP2", "1;7;AB;AB;C;80", "2;8;BA;XA;C;80"
    data = read_lines(*lines, version_map=items)
    assert data.cells.tolist() == [[0, 1], [0, ABSENT]]


@pytest.mark.parametrize("mapped", [True, False])
def test_a_digital_booklet_has_a_key_for_each_language(read_lines, mapped):
    items = ["CO_PROVA;CO_POSICAO;CO_ITEM;TP_LINGUA;TP_VERSAO_DIGITAL"]
    for language, names in enumerate(["abcdexy", "fghijyx"]):
        items += [f"9;{n};{name};{language if n < 5 else ''};{language}" for n, name in enumerate(names)]
    lines = f"{MICRO.replace('MT', 'LC')};TP_LINGUA", "1;9;AAAAACE;AAAAACD;0", "2;9;BBBBBDC;BBBBBDC;1"
    assert n_correct(read_lines(*lines, version_map=items if mapped else None)) == [6, 7]

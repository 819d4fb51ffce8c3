from polars.testing import assert_frame_equal

import nedelsky as nd


def test_one_pass_for_all_tables_gives_what_each_does_alone():
    fit = nd.fit(nd.simulate(200, 6, seed=1, gap=0.3, blanks="unsure").responses, se=False)
    tables = nd.knowledge(fit, penalty=0.5).tables()
    for name in ("cells", "stops", "items", "groups"):
        assert_frame_equal(tables[f"knowledge_{name}"], getattr(nd.knowledge(fit, penalty=0.5), name))

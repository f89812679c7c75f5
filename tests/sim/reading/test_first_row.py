"""A first row with a bad number is data, and no header."""

import pytest

from arena.sim.reading import read_table


@pytest.mark.parametrize(
    "text",
    [
        "date,return 2024-01-02,tbd 2024-01-03,0.01 2024-01-04,0.02",
        "date,return 1,tbd 2,0.01 3,0.02",
        "step,mine 1,tbd 2,0.01 3,0.02",
        "symbol,weight KO,tbd XOM,0.4 GE,0.1",
        ",prediction KO,tbd XOM,0.4 GE,0.1",
        "regime,mine bull,tbd bear,0.01 bull,0.02",
    ],
)
def test_a_bad_first_number_is_named(tmp_path, text):
    (file := tmp_path / "a.csv").write_text(text.replace(" ", "\n"))
    with pytest.raises(ValueError, match=r"line 2, column .*: 'tbd' is not a number"):
        read_table(file).numbers(1)


def test_a_title_of_two_cells_is_still_a_title(tmp_path):
    (file := tmp_path / "a.csv").write_text("Report,Weights\nsymbol,mine\nKO,0.6\nXOM,0.4\n")
    assert read_table(file).names == ("symbol", "mine")

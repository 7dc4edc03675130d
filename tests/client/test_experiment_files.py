"""An experiment's log, saved in each ordinary way, gives the clean result or an error that names the cause."""

import gzip
import io

import pandas as pd
import pytest

import recgauge

# Users 01 and 1 are two people. The means are 2.5 and 6.5 for revenue, and 0.5 and 1 for clicked.
CSV = "user,group,revenue,clicked\n01,old,1.5,0\n1,old,3.5,1\n2,née,4.25,1\n3,née,8.75,1\n"
FRAME = pd.read_csv(io.StringIO(CSV), dtype={"user": str})
TRUTHS = FRAME.astype({"clicked": bool})
HEADER, BODY = CSV.split("\n", 1)
SAVED = {
    "clean.csv": CSV,
    "semicolons_and_decimal_commas.csv": FRAME.to_csv(index=False, sep=";", decimal=","),
    "quoted_decimal_commas.csv": FRAME.to_csv(index=False, decimal=","),
    "tabs.txt": CSV.replace(",", "\t"),
    "bars.txt": CSV.replace(",", "|"),
    "mark_and_crlf.csv": "\ufeff" + CSV.replace("\n", "\r\n"),
    "padded.csv": CSV.replace(",", " , "),
    "capitals.csv": f"{HEADER.upper()}\n{BODY}",
    "empty_rows.csv": CSV.replace("\n", "\n\n,,,\n"),
    "title.csv": "Spring test\n\n" + CSV,
    "index.csv": FRAME.to_csv(),
    "truths.csv": TRUTHS.to_csv(index=False).replace("True", "TRUE").replace("False", "FALSE"),
    "zipped.csv.gz": gzip.compress(CSV.encode()),
    "typed.parquet": TRUTHS.to_parquet(),
    "lines.jsonl": TRUTHS.to_json(orient="records", lines=True),
}


@pytest.fixture
def compare(gauge, tmp_path):
    def run(name, content, **options):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        log = recgauge.File(tmp_path / name, **options)
        result = gauge.compare_experiment(log, metrics=["revenue", "clicked"], control="old", assignment="random")
        return {group: [(each.value, each.users) for each in own.values()] for group, own in result.systems.items()}

    return run


CLEAN = {"old": [(2.5, 2), (0.5, 2)], "née": [(6.5, 2), (1, 2)]}


@pytest.mark.parametrize("name", SAVED)
def test_each_way_of_saving_gives_the_clean_result(compare, name):
    assert compare(name, SAVED[name]) == CLEAN


@pytest.mark.parametrize(
    ("content", "option", "cure"),
    [(BODY, "--header", {"header": HEADER.split(",")}), (CSV.encode("cp1252"), "--encoding", {"encoding": "cp1252"})],
)
def test_an_ambiguous_log_names_the_option_that_settles_it(compare, content, option, cure):
    with pytest.raises(recgauge.InvalidInput, match=option):
        compare("log.csv", content)
    assert compare("log.csv", content, **cure) == CLEAN

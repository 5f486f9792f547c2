import datetime as dt
import gzip
import io
import sys

import numpy as np
import polars as pl
import pytest

import segment as sg
from segment.io import delimited
from segment.io.table import ReadOptions

CLEAN = "name,gpa,fee,joined\nZoë,3.5,1200,2025-01-31\nAl,2.25,950,2025-02-01\nBo,,15000,2025-03-15\n"
EXPECTED = pl.DataFrame(
    {
        "name": ["Zoë", "Al", "Bo"],
        "gpa": [3.5, 2.25, None],
        "fee": [1200, 950, 15000],
        "joined": [dt.date(2025, 1, 31), dt.date(2025, 2, 1), dt.date(2025, 3, 15)],
    }
)


@pytest.fixture
def read(tmp_path):
    def read(content, name="data.csv", **options):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return sg.read(tmp_path / name, **options)

    return read


@pytest.fixture
def column(read):
    return lambda *cells, **options: read("id|x\n" + "".join(f"r|{cell}\n" for cell in cells), **options)["x"].to_list()


SAVED = {
    "clean": CLEAN,
    **{
        name: CLEAN.replace(",", mark)
        for name, mark in {"semicolons": ";", "tabs": "\t", "bars": "|", "spaces": " , "}.items()
    },
    **{encoding: CLEAN.encode(encoding) for encoding in ("utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252")},
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "gzip": gzip.compress(CLEAN.encode()),
    "decimal commas": CLEAN.replace(",", ";").replace(".", ",").replace("1200", "1.200").replace("15000", "15.000"),
    "title": "Fall census\nExported:,2025-04-01\n\n" + CLEAN,
    "sep line": "sep=;\n" + CLEAN.replace(",", ";"),
    "offset": ",,,,\n" + "".join(f",{line}\n" for line in CLEAN.splitlines()),
    "empty rows": CLEAN.replace("\nAl", "\n\n,,,\n  \nAl") + "\n\n",
    "trailing separator": CLEAN.replace("\n", ",\n"),
    "total": CLEAN + "Total,5.75,17150,\n",
    "footnote": CLEAN + "\nSource: the registrar\n",
    "units": CLEAN.replace("joined\n", "joined\n,points,USD,\n"),
    "group names": "who,marks,marks,when\n" + CLEAN,
    "quoted": "".join(", ".join(f'"{cell}"' for cell in line.split(",")) + "\n" for line in CLEAN.splitlines()),
}


@pytest.mark.parametrize("content", SAVED.values(), ids=SAVED)
def test_as_saved(read, content):
    found = read(content)
    assert (found.schema, found.rows()) == (EXPECTED.schema, EXPECTED.rows())


def test_standard_input(monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(CLEAN.encode())))
    assert sg.read("-").equals(EXPECTED)


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["$1,200.50", "-$3", "($4.25)", "5-", "−6"], [1200.5, -3, -4.25, -5, -6]),
        (["1.234,5 €", "2\u00a0000,25 €", "0,5 €"], [1234.5, 2000.25, 0.5]),
        (["12.5%", "7 %"], [12.5, 7]),
        (["1,234,567", "1,234"], [1234567, 1234]),
        (["1.2E+04", "3.5e-1"], [12000, 0.35]),
        (["1", " ", "NA", "n/a", "NULL", ".", "#DIV/0!", "NaN", "PrivacySuppressed"], [1, *[None] * 8]),
        (["00501", "10001"], ["00501", "10001"]),
        (["12345678901234567890", "1"], ["12345678901234567890", "1"]),
        (["1", "2", "3", "4+"], ["1", "2", "3", "4+"]),
        (["K", "1", "2"] * 50, ["K", "1", "2"] * 50),
        (["None", "Grant", "NA", "N/A"], ["None", "Grant", "NA", None]),
        (["yes", "no", "NA"], ["yes", "no", None]),
        (["Yes", "yes ", "YES", "Yes", "No"], ["Yes", "Yes", "Yes", "Yes", "No"]),
        (["a", "A", "b", "B"], ["a", "A", "b", "B"]),
        (["xK3", "Xk3"], ["xK3", "Xk3"]),
        (["TRUE", "false", ""], [True, False, None]),
        (["31/01/2025", "3/4/2025"], [dt.date(2025, 1, 31), dt.date(2025, 4, 3)]),
        (["1/31/25", "3/4/25"], [dt.date(2025, 1, 31), dt.date(2025, 3, 4)]),
        (["03.04.2025", "3 Apr 2025", "April 3, 2025", "03APR2025", "2025/4/3"], [dt.date(2025, 4, 3)] * 5),
        (["1/31/2025 1:05 PM", "2025-01-31T14:05:00+01:00"], [dt.datetime(2025, 1, 31, 13, 5)] * 2),
    ],
)
def test_values(column, cells, values):
    assert column(*cells) == values


def test_words_among_numbers_and_merged_spellings_are_reported(column):
    with pytest.warns(sg.SegmentWarning, match=r"x: read 'withheld' as missing \(9 values\)"):
        assert column(*range(40), *["withheld"] * 9)[-10:] == [39, *[None] * 9]
    with pytest.warns(sg.SegmentWarning, match="read 'yes' as 'Yes'"):
        column("Yes", "Yes", "yes")


def test_more_missing_values(column):
    assert column("1", "999", "999.0", missing=[999]) == [1, None, None]
    assert column("a", "Unknown", missing="unknown") == ["a", None]


def test_ambiguity_names_the_option_that_settles_it(column, read):
    with pytest.raises(sg.SegmentError, match="'03/04/2025'.*date_order"):
        column("03/04/2025", "05/06/2025")
    assert column("03/04/2025", date_order="mdy") == [dt.date(2025, 3, 4)]
    with pytest.raises(sg.SegmentError, match="'1,234'.*decimal="):
        column("1,234", "2,345")
    assert column("1,234", decimal=",") == [1.234]
    assert column("1,234", decimal=".") == [1234]
    assert read("a;b\n1,234;0,5\n")["a"].to_list() == [1.234]
    with pytest.raises(sg.SegmentError, match="day first.*month first"):
        column("31/01/2025", "01/31/2025")
    with pytest.raises(sg.SegmentError, match="mixes the units"):
        column("$5", "€6")


def test_an_ambiguous_column_matters_only_if_it_is_used(tmp_path):
    (tmp_path / "d.csv").write_text("when,x,y\n" + "03/04/2025,1,a\n05/06/2025,2,b\n" * 60)
    assert sg.tree(tmp_path / "d.csv", "y", exclude="when").stats["leaves"] == 2
    assert "ambiguous" in sg.inspect(tmp_path / "d.csv")["note"][0]
    with pytest.raises(sg.SegmentError, match="date_order"):
        sg.tree(tmp_path / "d.csv", "y")


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "is empty"),
        (" \n\n", "is empty"),
        (CLEAN + "Cy,3.1", "Line 5 .* has 2 values, but there are 4 columns.*cut short"),
        (CLEAN.replace("Al,", "Al,Jr,"), "Line 3 .* has 5 values"),
        (CLEAN.replace("Al,2.25,", "Al,"), "Line 3 .* has 3 values"),
        (CLEAN.replace("Al,", '"Al,'), "Line 3 "),
        (CLEAN.replace("fee", "gpa"), "more than one column named 'gpa'"),
        ("1.5,2.5\n3.5,4.5\n", "not column names"),
        (np.random.default_rng(0).bytes(5000), "not a text table"),
        (gzip.compress(CLEAN.encode() * 99)[:-20], "Cannot read"),
        (b"PAR1 and then nothing", "damaged"),
    ],
)
def test_a_faulty_file_gets_one_clear_error(read, content, message):
    with pytest.raises(sg.SegmentError, match=message):
        read(content)


def test_a_missing_file_suggests_its_neighbour(tmp_path):
    (tmp_path / "students.csv").touch()
    with pytest.raises(sg.SegmentError, match="Did you mean 'students.csv'"):
        sg.read(tmp_path / "student.csv")


def test_awkward_but_sound_files(read):
    assert read('size,n\n5" disk,1\n"a, ""b""\nc",2\n')["size"].to_list() == ['5" disk', 'a, "b"\nc']
    assert read("gpa\n3,5\n2,25\n")["gpa"].to_list() == [3.5, 2.25]
    assert read("state,2023,2024\nOR,1,2\n").columns == ["state", "2023", "2024"]
    assert read(",x\n0,a\n1,b\n").columns == ["column_1", "x"]
    assert read("a,b\nx,1\n", name="odd [1]*.csv").height == 1
    assert read("plan,n\nBasic,1\nTotal,2\nTotal,3\n").height == 3


@pytest.mark.parametrize(
    "late", ["x,02134,1.5,a", "x,12345,n/a,a", "x,12345,1.5,", "x,12345,1.5,é", "x,12345.5,1,A", ""]
)
def test_a_large_file_reads_as_a_small_one_would(read, monkeypatch, late):
    content = "k,zip,v,t\n" + "".join(f"x,{10000 + i},{i / 8},a\n" for i in range(3000)) + late + "\nx,99999,2,b\n"
    content = content.encode("cp1252")
    expected = read(content)
    monkeypatch.setattr(delimited, "LARGE_BYTES", 0)
    monkeypatch.setattr(delimited, "_HEAD_BYTES", 2000)
    assert read(content).equals(expected)
    with pytest.raises(sg.SegmentError, match="Line 3,004"):
        read(content + b"x,1\nx,12345,1,a\n")


@pytest.mark.parametrize(
    ("content", "columns", "height"),
    [
        (",,city,y\nA,x,Rome,yes\nB,y,Oslo,no\nC,z,Rome,no\n", ["column_1", "column_2", "city", "y"], 3),
        ("name,score,y\n\nAnn,absent,a\nBo,1,b\nCy,2,a\n", ["name", "score", "y"], 3),
        ("firm,sales,y\nShell,10,a\nBP,20,b\nTotal,17,a\n", ["firm", "sales", "y"], 3),
        ("k,n,y\na,1,u\nb,2,v\nSubtotal,3,\nc,4,u\nd,1,u\ne,1,v\nf,1,v\nTotal,10,\nAverage,1.7,\n", ["k", "n", "y"], 6),
        ("x,y\n1,a\n2,b\nx,y\n3,a\n", ["x", "y"], 3),
        ('Q1,Q2\nHow good?,Why?\n"{""ImportId"":""Q1""}","{""ImportId"":""Q2""}"\n1,a\n2,b\n', ["Q1", "Q2"], 2),
        ("id,att\n#101,10\n#102,90\n#103,\n", ["id", "att"], 3),
        ("id,att\n,absent\na,1\nb,2\n", ["id", "att"], 3),
        ("att\n10\n\n90\n", ["att"], 3),
        ('"x"\t"y"\n"1"\t5\t"a"\n"2"\t6\t"b"\n"3"\t6\t"b"\n', ["column_1", "x", "y"], 3),
    ],
)
def test_rows_of_data_are_kept_and_no_others(read, content, columns, height):
    found = read(content)
    assert (found.columns, found.height) == (columns, height)


def test_two_stray_quotes_do_not_swallow_rows(read):
    with pytest.raises(sg.SegmentError, match="line 3.*swallows"):
        read('id,dept,y\n1,Arts,a\n2,",b\n3,",a\n4,Law,b\n')
    assert read('id,remark\n1,"late, and ill,\nso excused"\n')["remark"].item() == "late, and ill,\nso excused"


def test_more_dates_and_numbers(column, read):
    assert column("01.15.2024", "03.04.2024")[1] == column("03.04.2024", date_order="mdy")[0] == dt.date(2024, 3, 4)
    with pytest.raises(sg.SegmentError, match="dmy or ymd"):
        column("24-01-15", "23-12-31")
    assert column("24-01-15", date_order="ymd") == [dt.date(2024, 1, 15)]
    assert column("01.0101", "11.0700") == ["01.0101", "11.0700"]
    assert column(*range(18, 78), *["90+"] * 30)[-1] == 90
    assert len(set(column(*"MmFfX" * 9))) == 3
    for content in ("k\tx\na\t12.500\na\t950\na\t31.200\n", "k;x\na;12,500\na;15\na;31,250\n"):
        with pytest.raises(sg.SegmentError, match="decimal="):
            read(content)


@pytest.mark.parametrize("codes", [("1.10", "1.1"), ("A", "B")])
def test_a_large_file_scores_as_its_frame_does(tmp_path, monkeypatch, students, codes):
    version = pl.when(pl.col("retained") == "no").then(pl.lit(codes[0])).otherwise(pl.lit(codes[1]))
    data = students.with_columns(version=version.cast(pl.Enum(codes)))
    tree = sg.tree(data, "first_term_gpa", force_first="version")
    data.write_csv(path := tmp_path / "s.csv")
    monkeypatch.setattr(delimited, "LARGE_BYTES", 0)
    assert tree.predict(path).equals(tree.predict(data))
    assert tree._open(path, ReadOptions()).frame["age"].dtype == (pl.Int64 if codes[0] == "A" else pl.String)


@pytest.mark.parametrize(
    ("content", "names"),
    [
        ("id,Renew?,Region\n,Response,Response\n", ["id", "Renew?", "Region"]),
        ("id,Q1,Q2\nRespondent,Will you renew?,Where do you live?\n", ["id", "Q1", "Q2"]),
        ("id,Q1,Q2\nStudent number,Renewal,Home region\n", ["id", "Q1", "Q2"]),
        ("id,Plans,\n,Renew,Region\n", ["id", "Plans", "Region"]),
        ("id,Renew?,\n,Response,Open-Ended Response\n", ["id", "Renew?", "Open-Ended Response"]),
        ("id,Renew?,Region\n--,------,------\n", ["id", "Renew?", "Region"]),
    ],
)
def test_a_second_header_is_a_header(read, content, names):
    found = read(
        content + "".join(f"{i},{['No', 'Yes'][i % 2]},{['East', 'West', 'North'][i % 3]}\n" for i in range(60))
    )
    assert (found.columns, found.height, found["id"].dtype) == (names, 60, pl.Int64)


def test_a_survey_s_tick_boxes_take_their_names_from_the_second_header(read):
    head = "Respondent ID,Collector,Started,Contact by?,,,Why?,,Renew?\n,,,Email,Phone,Other,Price,Other,Response\n"
    body = "".join(
        f"{i},7,2025-01-0{1 + i % 9},{'Email' * (i % 2)},{'Phone' * (i % 3 == 0)},{'Other' * (i % 5 == 0)},"
        f"{'Price' * (i % 4 == 0)},{'Other' * (i % 7 == 0)},{['No', 'Yes'][i % 2]}\n"
        for i in range(60)
    )
    found = read(head + body)
    assert found.columns[3:] == ["Contact by?", "Phone", "Contact by? - Other", "Why?", "Why? - Other", "Renew?"]
    assert (found.columns[0], found.height) == ("Respondent ID", 60)


@pytest.mark.parametrize(
    "first", ["Ann,absent,absent,a", "Ann,absent,excused,", "Ann,n/a,n/a,z", "Ann,,,z", "Why?,3,4,z"]
)
def test_an_odd_first_row_is_no_header(read, first):
    assert (
        read(f"name,t1,t2,y\n{first}\n" + "".join(f"n{i},{i},{i * 2},{'ab'[i % 2]}\n" for i in range(60))).height == 61
    )


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ('a,b\n"say \\"hi\\" x",1\nc,2\n', "Line 2 .*not doubled"),
        ('a,b\nc,2\n"a "b" c",1\n', "Line 3 .*not doubled"),
        ('a,b\n"Big" Al,1\nc,2\n', "Line 2 .*not doubled"),
        ("'a','b'\n'x',1\n'y',2\n", "single quotes"),
        ('"a,b"\n"x,1"\n"y,2"\n', "in quotes as a whole"),
        ("a~b\nx~1\ny~2\n", "separated by '~'"),
        ("a b\nx 1\nyy 2\n", "separated by ' '"),
        ("a  b\nx  1\nyy 2\n", "lined up with spaces"),
    ],
)
@pytest.mark.parametrize("large", [False, True])
def test_quoting_or_a_separator_that_would_be_misread_is_named(read, monkeypatch, content, message, large):
    monkeypatch.setattr(delimited, "LARGE_BYTES", 0 if large else 1 << 23)
    with pytest.raises(sg.SegmentError, match=message):
        read(content)


def test_a_stated_separator_and_a_single_column(read):
    assert read("a b\nx 1\nyy 2\n", separator=" ").rows() == [("x", 1), ("yy", 2)]
    assert read("full name\nAnn Lee\nBo Li\n").height == 2
    assert read('a,b\n"x" ,1\n"y"  ,2\n').rows() == [("x", 1), ("y", 2)]


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["$ -", " $1,200.00 ", "$-", "-", " $   5.00 "], [0, 1200, 0, 0, 5]),
        (["- €", "5,5 €"], [0, 5.5]),
        ([" -   ", "1.5", "-"], [0, 1.5, None]),
        (["0.5", "0.25", "85%"], [0.5, 0.25, 0.85]),
        (["50", "25", "85%"], [50, 25, 85]),
        (["30 min", "45 min", "2 hr"], [30, 45, 120]),
        (["$5", "USD 6", "7"], [5, 6, 7]),
        (["1.1.10", "2.3.11", "10.2.12"], ["1.1.10", "2.3.11", "10.2.12"]),
        (["01.02.25", "13.02.25"], [dt.date(2025, 2, 1), dt.date(2025, 2, 13)]),
        (["1", "1.0", "A", "1.1", "1.10"], ["1", "1", "A", "1.1", "1.10"]),
        (["45:30", "1:02:10"], ["45:30", "1:02:10"]),
        (["9:05", "1:30 PM"], [dt.time(9, 5), dt.time(13, 30)]),
        (["0:30:00", "26:00:00", "2 days 01:00:00", "-1:00:00"], [dt.timedelta(hours=h) for h in (0.5, 26, 49, -1)]),
        (["1", "2", "#SPILL!", "#CALC!", ".a"], [1, 2, None, None, None]),
    ],
)
def test_more_values(column, cells, values):
    assert column(*cells) == values


def test_fractions_among_percentages_are_not_guessed(column):
    with pytest.raises(sg.SegmentError, match="mixes percentages with numbers such as '0.5'"):
        column("85%", "20%", "0.5")

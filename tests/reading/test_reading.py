import gzip
import zipfile

import pandas as pd
import pytest

from unleak.errors import InputError
from unleak.reading import limits
from unleak.reading.tables import read_chunks, read_user_table

CLEAN = 'name,sex\nRenée,NA\n"two\nlines, ""quoted""",007\n'
CELLS = [["Renée", "NA"], ['two\nlines, "quoted"', "007"]]


def read(tmp_path, content, encoding=None):
    (tmp_path / "table").write_bytes(content if isinstance(content, bytes) else content.encode())
    return read_user_table(tmp_path / "table", "sex", None, encoding).cells


@pytest.mark.parametrize(
    "content",
    [
        *(CLEAN.encode(name) for name in ("utf-8", "utf-8-sig")),
        gzip.compress(CLEAN.encode(), mtime=0),
        *(CLEAN.replace(",", mark).replace(f"{mark} ", ", ") for mark in ";\t|"),
        CLEAN.replace("sex\n", "sex\r\n").replace("NA\n", "NA\r\n"),
        "People, by sex, in 2026\n\n" + CLEAN + ",\n\n",
        CLEAN.replace("NA\n", "NA,,\n"),
        '{"name": "Renée", "sex": "NA"}\n\n{"sex": "007", "name": "two\\nlines, \\"quoted\\""}\n',
    ],
    ids=range(10),
)
def test_every_way_of_saving_gives_the_same_cells(tmp_path, content):
    assert read(tmp_path, content)[["name", "sex"]].to_numpy().tolist() == CELLS


@pytest.mark.parametrize("encoding", ["utf-16", "utf-16-le", "cp1252", "mac-roman"])
def test_another_encoding_is_read_only_if_it_is_named(tmp_path, encoding):
    assert read(tmp_path, CLEAN.encode(encoding), encoding).to_numpy().tolist() == CELLS
    with pytest.raises(InputError, match=r"not a table in UTF-8.* --encoding"):
        read(tmp_path, CLEAN.encode(encoding))


@pytest.mark.parametrize("value", ["Ж", "≤50K", "😢", "é"])
def test_one_rare_letter_in_utf_8_stays_as_typed(tmp_path, value):
    assert read(tmp_path, "sex\n" + "m\n" * 2000 + f"{value}\n")["sex"].iloc[-1] == value


@pytest.mark.parametrize(
    ("content", "encoding"),
    [
        (b"sex\n" + b"m\n" * 50_000 + b"\xe9\n", None),
        ("sex\nm\n".encode("utf-16-le"), None),
        (b"sex\nm\n", "klingon"),
        (b"sex\nm\n", "hex"),
    ],
    ids=range(4),
)
def test_a_failure_to_decode_names_the_option(tmp_path, content, encoding):
    with pytest.raises(InputError, match="--encoding"):
        read(tmp_path, content, encoding)


def test_the_sheet_that_has_the_column_is_read(tmp_path):
    space = 'xmlns="http://schemas.openxmlformats.org/spreadsheetml/2006/main"'
    links = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"
    sheets = {1: ["notes", "none", "at all"], 2: ["sex", "007"]}
    with zipfile.ZipFile(tmp_path / "book.xlsx", "w") as book:
        listed = "".join(f'<sheet name="s{i}" sheetId="{i}" r:id="r{i}"/>' for i in sheets)
        book.writestr(
            "xl/workbook.xml",
            f'<workbook {space} xmlns:r="{links}"><sheets>{listed}</sheets></workbook>',
        )
        targets = "".join(
            f'<Relationship Id="r{i}" Type="{links}/worksheet" Target="worksheets/{i}.xml"/>'
            for i in sheets
        )
        book.writestr("xl/_rels/workbook.xml.rels", f"<Relationships>{targets}</Relationships>")
        root = f'<Relationship Id="r" Type="{links}/officeDocument" Target="xl/workbook.xml"/>'
        book.writestr("_rels/.rels", f"<Relationships>{root}</Relationships>")
        for i, cells in sheets.items():
            rows = "".join(f'<row><c t="inlineStr"><is><t>{c}</t></is></c></row>' for c in cells)
            book.writestr(
                f"xl/worksheets/{i}.xml",
                f"<worksheet {space}><sheetData>{rows}</sheetData></worksheet>",
            )
    assert read_user_table(tmp_path / "book.xlsx", "sex").cells.to_dict("list") == {"sex": ["007"]}


def test_rows_keep_the_numbers_that_a_spreadsheet_shows(tmp_path):
    assert read(tmp_path, "Title\n\nsex,age\nf,1\n\nm,2\n").index.tolist() == [4, 6]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "empty"),
        ("sex,age\n", "no rows"),
        ("sex,age\nf,1\nm,2,3\n", "row 3 has 3 cells, and the header 2"),
        ("sex,age\nf,1\nm\n", "row 3 has 1 cells"),
        ('sex,age\nf,"1\nm,2\n', "row 2 is cut off or wrongly quoted"),
        ('{"sex": "f"}\n{"sex"', "line 2 is not a JSON object"),
        (b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR\0\0\x81", "not a table"),
        (b"PK\x03\x04 no workbook", "damaged"),
        (gzip.compress(b"sex\nf\n" * 9, mtime=0)[:-9], "damaged"),
    ],
    ids=range(9),
)
def test_what_is_no_whole_table_is_refused(tmp_path, content, message):
    with pytest.raises(InputError, match=message):
        read(tmp_path, content)


@pytest.mark.parametrize("packed", [False, True])
@pytest.mark.parametrize("kind", ["csv", "jsonl", "parquet"])
def test_chunks_have_the_rows_of_the_whole(tmp_path, monkeypatch, kind, packed):
    ids = [*[None] * 2000, *range(2**60, 2**60 + 500)]
    frame = pd.DataFrame({"sex": ["f", "m"] * 1250, "id": pd.array(ids, "Int64")})
    content = {
        "csv": frame.to_csv(index=False).encode(),
        "jsonl": frame.to_json(orient="records", lines=True).replace(',"id":null', "").encode(),
        "parquet": frame.to_parquet(),
    }[kind]
    whole = read(tmp_path, gzip.compress(content) if packed else content)
    monkeypatch.setattr(limits, "CHUNK_BYTES", 30_000)
    chunks = [chunk.cells for chunk in read_chunks(tmp_path / "table", "id", ["id", "sex"])]
    assert len(chunks) > 2
    assert all(list(chunk) == ["sex", "id"] for chunk in chunks)
    pd.testing.assert_frame_equal(pd.concat(chunks), whole)
    assert int(whole["id"].iloc[-1]) == ids[-1]


def test_no_chunk_comes_of_a_table_whose_needed_column_is_empty(tmp_path):
    read(tmp_path, "sex,age\nf,\nm,#DIV/0!\n")
    with pytest.raises(InputError, match='"age" is empty in every row'):
        next(read_chunks(tmp_path / "table", "sex", ["sex", "age"]))
    read(tmp_path, "sex,age\nf,\n")
    assert len(next(read_chunks(tmp_path / "table", "sex", ["sex", "age"])).cells) == 1

import zipfile
from datetime import date

import openpyxl
import pptx
from PIL import Image

PDF = b"""%PDF-1.1
1 0 obj <</Type/Catalog/Pages 2 0 R>> endobj
2 0 obj <</Type/Pages/Kids[3 0 R]/Count 1>> endobj
3 0 obj <</Type/Page/Parent 2 0 R/MediaBox[0 0 200 200]/Contents 4 0 R
/Resources<</Font<</F<</Type/Font/Subtype/Type1/BaseFont/Helvetica>>>>>>>> endobj
4 0 obj <</Length 38>> stream
BT /F 12 Tf 20 100 Td (Invoice) Tj ET
endstream endobj
trailer <</Root 1 0 R>>
"""
WORD = (
    '<w:document xmlns:w="http://schemas.openxmlformats.org/wordprocessingml/2006/main">'
    "<w:body><w:p><w:r><w:t>合同条款</w:t></w:r></w:p></w:body></w:document>"
)


def spreadsheet(path):
    book = openpyxl.Workbook()
    for row in [("品名", "金额"), ("小龙虾", 30), ("啤酒", 12)]:
        book.active.append(row)
    book.save(path)


def test_documents_and_images_are_read(gateway, model):
    folder = gateway.workspace
    spreadsheet(folder / "bill.XLSX")
    (folder / "a.pdf").write_bytes(PDF)
    (folder / "broken.docx").write_text("not a zip")
    (folder / "a.csv").write_text("品名,金额\r\n虾,30\r\n", "utf-8-sig")
    with zipfile.ZipFile(folder / "a.docx", "w") as word:
        word.writestr("word/document.xml", WORD)
    slides = pptx.Presentation()
    slides.slides.add_slide(slides.slide_layouts[0]).shapes.title.text = "季度汇报"
    slides.save(folder / "a.pptx")
    Image.new("RGB", (4, 4)).save(folder / "a.png")
    expected = {"bill.XLSX": "| 小龙虾 | 30 |", "a.pdf": "Invoice", "a.docx": "合同条款", "a.pptx": "季度汇报"}
    expected |= {"a.csv": "品名,金额\n虾,30", "broken.docx": "not a readable", "no.pdf": "no file", "a.png": "An image"}
    results = gateway.use(model, *(("read", {"path": name}) for name in expected))
    for words, result in zip(expected.values(), results, strict=True):
        assert words in result
    events = gateway.events("main", lambda event: event["type"] == "turn_ended")
    assert [file["path"] for e in events if e["type"] == "tool_result" for file in e["attachments"]] == ["a.png"]


def test_a_spreadsheet_is_totalled_with_a_script(gateway, model):
    spreadsheet(gateway.workspace / "bill.xlsx")
    script = "import openpyxl\nprint(sum(c.value for c in openpyxl.load_workbook('bill.xlsx').active['B'][1:]))"
    calls = [("write", {"path": "total.py", "content": script}), ("exec", {"command": "python3 total.py"})]
    assert gateway.use(model, *calls, answer="once")[1] == "42"


def test_a_workbook_is_read_as_it_was_typed(gateway, model):
    book = openpyxl.Workbook()
    for row in [
        ("一月报销",),
        ("007", date(2027, 1, 4), 12345678.91, "6222020200112233445", "NA"),
        (None, "#DIV/0!", 0.1 + 0.2, 13800138000, "a|b\nc"),
    ]:
        book.active.append(row)
    book.create_sheet("Empty")
    book.save(gateway.workspace / "a.xlsx")
    assert gateway.use(model, ("read", {"path": "a.xlsx"}))[0].splitlines() == [
        "## Sheet",
        "| 一月报销 |  |  |  |  |",
        "| --- | --- | --- | --- | --- |",
        "| 007 | 2027-01-04 | 12345678.91 | 6222020200112233445 | NA |",
        "|  | #ERROR | 0.3 | 13800138000 | a\\|b<br>c |",
    ]


def test_a_csv_that_is_not_utf8_names_the_encoding_that_reads_it(gateway, model):
    saved = {"gb18030": "品名,金额\n虾,30\n", "cp1252": "Café;1.234,50 €\n", "utf-16": "品名\t金额\n"}
    for encoding, text in saved.items():
        (gateway.workspace / "a.csv").write_text(text, encoding, newline="\r\n")
        attempts = [{}, {"encoding": "no such"}, {"encoding": encoding}]
        refusal, unknown, read = gateway.use(model, *(("read", {"path": "a.csv"} | more) for more in attempts))
        assert "not UTF-8" in refusal
        assert encoding in refusal
        assert encoding in unknown
        assert read == text

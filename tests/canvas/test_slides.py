import io

import pytest
from PIL import Image
from pptx import Presentation

DECK = """# 小龙虾养殖计划
2027 年第一季度 · Spring review
---
## 三个要点
- **水质**决定产量, and *oxygen* matters most
  - 每天测两次 `pH`
- 饲料成本下降 12%
- See [the survey](https://example.org/a?b=1&c=2) & <notes>

备注：先讲水质。
---
## Before and after
### Before
1. Ponds checked by hand
2. Records on paper
|||
### 之后
1. 传感器自动上报
2. 每周生成报告
---
## Yield by pond
| Pond | 产量 (kg) | Remark |
|---|---|---|
| 东塘 | 1,200 | Best season since the new aerators went in |
| West | 940 | 水温偏高 |

Weighed in June[^1].

[^1]: 农业部
[2]: https://example.org/ponds
---
## The site
- Two ponds
- One hatchery
|||
![A map](池塘 map.png)
---
## Code keeps its rules
```
---
Notes: not notes
```
"""


def export(gateway, text):
    (gateway.workspace / "output").mkdir(exist_ok=True)
    Image.linear_gradient("L").resize((800, 500)).save(gateway.workspace / "output/池塘 map.png")
    (gateway.workspace / "output/计划.slides.md").write_text(text)
    return gateway.request("GET", "/api/slides/pptx", params={"path": "output/计划.slides.md"})


def test_a_deck_is_made_of_editable_parts(gateway):
    response = export(gateway, "\ufeff" + DECK.replace("\n", "\r\n"))
    assert response.headers["Content-Disposition"].endswith("%E8%AE%A1%E5%88%92.pptx")
    (gateway.workspace / "deck.pptx").write_bytes(response.content)
    cover, bullets, columns, table, picture, code = Presentation(io.BytesIO(response.content)).slides
    assert [shape.text for shape in cover.placeholders] == ["小龙虾养殖计划", "2027 年第一季度 · Spring review"]
    assert [p.level for p in bullets.placeholders[1].text_frame.paragraphs] == [0, 1, 0, 0]
    assert bullets.placeholders[1].text.endswith("See the survey & <notes>")
    assert bullets.notes_slide.notes_text_frame.text == "先讲水质。"
    assert [shape.text.split("\n")[0] for shape in columns.placeholders] == ["Before and after", "Before", "之后"]
    assert next(shape.table for shape in table.shapes if shape.has_table).cell(2, 2).text == "水温偏高"
    below = " ".join(shape.text for shape in table.shapes if shape.has_text_frame)
    assert all(source in below for source in ("June[^1].", "[^1]: 农业部", "[2]: https://example.org/ponds"))
    assert picture.shapes[-1].width / picture.shapes[-1].height == pytest.approx(1.6, 0.01)
    assert "Notes: not notes" in code.placeholders[1].text


def test_a_deck_that_cannot_be_drawn_says_why(gateway):
    for text, cause in {
        "## Long\n" + "- point\n" * 60: "Slide 1 (Long): it holds more than fits",
        "## A\n![](../../config.toml)": "outside the workspace",
        "## A\n![](计划.slides.md)": "not a PNG",
        "## A\n![](gone.png)": "no file gone.png",
        "\n": "no slides",
    }.items():
        assert cause in export(gateway, text).json()["error"]["message"]

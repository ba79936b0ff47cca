import json
import re
from html.parser import HTMLParser

import numpy as np

from borch_kernel.cards import (
    MIME_TYPE,
    Card,
    Change,
    Excerpt,
    Matrix,
    Operand,
    Product,
    Table,
    bundle,
)


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.attributes, self.text = set(), set(), ""
        self.feed(html)

    def handle_starttag(self, tag, attrs):
        self.tags.add(tag)
        self.attributes.update(name for name, _ in attrs)

    def handle_data(self, data):
        self.text += data


def full_card(text):
    """A card in which every piece of text is `text(n)`, for n from 0 to 15."""
    t = map(text, range(16)).__next__
    return Card(
        "hint",
        "some.id",
        t(),
        t(),
        t(),
        (Excerpt(t(), 3, t(), t(), t(), t()),),
        (Operand(t(), (np.int64(2), 3), t()),),
        (Table(t(), ((t(), t()),), ((0, 1),)), Product(Matrix(t(), 2, 3), Matrix(t(), 4, 5))),
        "corrected",
        (Change("+", t()),),
    )


def test_every_form_carries_every_piece():
    forms = bundle(full_card(lambda n: f"piece{n:02}"))
    expected = {f"piece{n:02}" for n in range(16)}
    for text in (json.dumps(forms[MIME_TYPE]), Page(forms["text/html"]).text, forms["text/plain"]):
        assert set(re.findall(r"piece\d\d", text)) == expected


def test_the_learners_text_stays_text():
    label = '"><script>x</script><img src=x> &amp; $a$'
    page = Page(bundle(full_card(lambda n: label))["text/html"])
    assert page.tags <= {"div", "span", "b", "code", "table", "tr", "td"}
    assert page.attributes == {"style", "role"}
    assert page.text.count(label) == 16


def test_the_json_leaves_out_what_is_empty():
    assert Card("error", "a.b", "title", "why", "").as_json() == {
        "version": 1,
        "kind": "error",
        "id": "a.b",
        "title": "title",
        "why": "why",
        "fix": "",
    }


def test_carets_sit_under_the_marked_code():
    excerpt = Excerpt("Cell In[1]", 9, "大 = ", "f(\n    x)", " + 1", "here")
    text = bundle(Card("error", "a", "t", "w", "f", (excerpt,)))["text/plain"]
    assert text.split("\n")[2:7] == [
        "  Cell In[1], line 9",
        "   9 | 大 = f(",
        "     |      ^^",
        "  10 |     x) + 1",
        "     |     ^^ here",
    ]

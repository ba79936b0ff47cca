"""How cards find the learner's code, and what they must never do."""

import pytest

PAIR = "a, b = torch.ones(3, 4), torch.ones(3, 4)"


@pytest.mark.parametrize(
    "cell",
    [
        "c = a @ b",
        "c = a @ b  # a @ b",
        "größe = '大きさ'; c = a @ b",
        "%pwd\nc = a @ b\n!echo done",
        "%%time\nc = a @ b",
        "import asyncio\nawait asyncio.sleep(0)\nc = a @ b",
        "def f(a, b):\n\treturn [a @ b for _ in 'x']\n\nf(a, b)",
        "print(\n    1,\n    a @ b,\n)",
        "for i in range(2):\n    if i:\n        (lambda: a @ b)()",
    ],
)
def test_a_fix_changes_only_the_marked_code(kernel, cell):
    card = kernel.run(PAIR, cell).card
    assert card["excerpts"][0]["marked"] == "a @ b"
    assert card["fix_code"] == cell.replace("a @ b", "a @ b.T", 1)
    assert "belongs" not in card["fix"]


@pytest.mark.parametrize(
    "cell", ["\n\nx = 1\nc = a @ b\n\n", "x = 1\r\nc = a @ b\r\n", "  x = 1\n  c = a @ b"]
)
def test_untidy_cells_get_the_same_fix(kernel, cell):
    assert kernel.run(PAIR, cell).card["fix_code"].split() == [
        "x",
        "=",
        "1",
        "c",
        "=",
        "a",
        "@",
        "b.T",
    ]


def test_operands_have_the_learners_names(kernel):
    setup = (
        "class Box: pass\nbox = Box()\nbox.items = {'w': torch.ones(2, requires_grad=True)}",
        "box.items['w'] + torch.arange(3)",
    )
    assert kernel.run(*setup).card["operands"] == [
        {"name": "box.items['w']", "shape": [2], "dtype": "float32", "requires_grad": True},
        {"name": "torch.arange(3)", "shape": [3], "dtype": "int64", "requires_grad": False},
    ]


def test_a_file_of_the_learners_gets_changed_lines_but_no_cell(kernel, tmp_path):
    (tmp_path / "lesson_tools.py").write_text("def square(m):\n    return m @ m\n")
    card = kernel.run("import lesson_tools", "lesson_tools.square(torch.ones(2, 3))").card
    assert (card["excerpts"][0]["where"], card["excerpts"][0]["line"]) == ("lesson_tools.py", 2)
    assert card["fix_changes"][-1] == {"sign": "+", "text": "return m @ m.T"}
    assert "fix_code" not in card


def test_code_without_source_still_gets_a_card(kernel):
    card = kernel.run(PAIR, "eval('a @ b')").card
    assert "4 is not 3" in card["title"]
    assert "fix_code" not in card


def test_cells_keep_their_numbers_after_a_reset(kernel):
    outcome = kernel.run("%reset -f", PAIR, "a @ b")
    assert f"{outcome.card['excerpts'][0]['where']}, line 1" in outcome.traceback


def test_only_the_failing_call_is_listed_and_a_long_list_is_cut(kernel):
    card = kernel.run(
        "model = torch.nn.Sequential(*[torch.nn.ReLU() for _ in range(30)], torch.nn.Linear(2, 1))",
        "model(torch.ones(2)); model(torch.ones(3))",
    ).card
    rows = card["figures"][0]["rows"]
    assert rows[:3] == [
        ["input", "", "(3,)"],
        ["…", "18 more layers", ""],
        ["model[18]", "ReLU", "(3,)"],
    ]


def test_none_of_the_learners_code_runs_again(kernel):
    setup = """
runs = []
class Net(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.fc = torch.nn.Linear(2, 1)
    @property
    def data(self):
        runs.append("data")
        return torch.ones(3)
    def extra_repr(self):
        runs.append("repr")
    def forward(self, x):
        runs.append("forward")
        return self.fc(x)
net, state = Net(), torch.get_rng_state()
"""
    assert "`net.fc`" in kernel.run(setup, "net(net.data)").card["title"]
    after = kernel.run("runs, torch.equal(state, torch.get_rng_state())")
    assert after.text == "(['data', 'forward'], True)"


def test_a_card_keeps_no_tensor_alive(kernel):
    cell = """
import gc, weakref
from borch_kernel.explain.card import card_for
gc.disable()
x = torch.ones(3)
try:
    torch.nn.Linear(2, 1)(x)
except RuntimeError as error:
    card = card_for(error, get_ipython())
watch = weakref.ref(x)
del x
print(card.id, watch())
gc.enable()
"""
    assert kernel.run(cell).text == "matmul.inner None\n"


@pytest.mark.parametrize(
    ("broken", "kinds"),
    [
        ("borch_kernel.explain.rules.products.Product", ["display_data", "error"]),
        ("borch_kernel.explain.card.Case", ["error"]),
        ("borch_kernel.cards.as_html", ["error"]),
    ],
)
def test_a_fault_in_an_explainer_never_hides_the_error(kernel, broken, kinds):
    patch = f"from unittest import mock\npatch = mock.patch({broken!r}, None)\npatch.start()"
    outcome = kernel.run(PAIR, patch, "a @ b")
    kernel.run("patch.stop()")
    assert (outcome.kinds, outcome.error["ename"]) == (kinds, "RuntimeError")
    assert "3x4 and 3x4" in outcome.error["evalue"]


def test_a_chained_error_hides_the_librarys_frames_in_each_link(kernel):
    outcome = kernel.run(PAIR, "try:\n    a @ b\nexcept RuntimeError:\n    a + b.T")
    assert outcome.card["id"] == "broadcast"
    assert "3x4 and 3x4" in outcome.traceback
    assert ".py" not in outcome.traceback

import pytest

import borch
from support.oracle import cases, errors, refusals

LAST = "leaf(2, 3, 2, 2).contiguous(memory_format=torch.channels_last)"

test_copies = cases(
    "leaf(2, 3).flip(0, 1), leaf(2, 3).t().flip([0]), leaf(2, 3).fliplr(), leaf().flip(0)",
    "x = data(3); x.flip(0).zero_(); x.roll(0).zero_(); x.repeat(1).zero_(); x",
    *[f"leaf(2, 3, 2).rot90({k})" for k in range(-1, 4)],
    "leaf(2, 3).roll(1), leaf(2, 3).roll((1, -4), (0, 1)), data(0).roll(1)",
    "leaf(2, 3).repeat(2, 1, 2), leaf().repeat(3), leaf(2).repeat(0), leaf(2, 2).tile(2)",
    "leaf(2, 3).repeat_interleave(2), leaf(2, 3).repeat_interleave(torch.tensor([0, 3]), dim=0)",
    "torch.repeat_interleave(ints(3, 4)), torch.repeat_interleave(repeats=ints(3, 4))",
    "torch.hstack([leaf(2), leaf()]), torch.vstack([leaf(2), leaf(3, 2)])",
    "torch.dstack([leaf(2), leaf(1, 2)]), torch.column_stack([leaf(2), leaf(2, 2)])",
    f"torch.cat([{LAST}, {LAST}], 1), torch.cat([{LAST}, leaf(2, 3, 2, 2)]), {LAST}.roll(1, 2)",
    f"torch.stack([{LAST}, {LAST}]), torch.stack([{LAST}[0], {LAST}[0]])",
    "torch.cat([leaf(2, 3).t(), leaf(2, 3).t()])",
    "torch.cartesian_prod(leaf(2), leaf(3)), torch.combinations(leaf(4), 3, True)",
    "torch.unravel_index(ints(24, 2, 2), (2, 3, 4))",
)

test_views = cases(
    "leaf(2, 6).unflatten(1, (-1, 2)), leaf(2, 3).t().ravel(), leaf(2, 3).swapaxes(0, 1)",
    "leaf(2, 3, 4).movedim(0, -1), leaf(2, 3, 4).moveaxis((2, 0), (0, 1))",
    "leaf(2, 3).H, leaf(2, 3, 4).mH, leaf(2, 3).adjoint()",
    "torch.atleast_2d(leaf(), leaf(2)), torch.atleast_3d(leaf(2)), torch.atleast_1d([leaf()])",
    "leaf(3).broadcast_to(2, 3), torch.broadcast_tensors(leaf(2, 1), leaf(3))",
    "torch.broadcast_shapes((2, 1), 3, [1, 1, 1]), torch.broadcast_shapes()",
    "torch.meshgrid(leaf(2), leaf(3), leaf(), indexing='xy'), torch.meshgrid([leaf(2)], indexing='ij')",
    "leaf(7).tensor_split(3), leaf(2, 5).tensor_split([1, 9, 2], 1), leaf(4).tensor_split(ints(4, 1))",
    "leaf(2, 4).hsplit(2), leaf(4, 2).vsplit([1]), leaf(1, 1, 2).dsplit(2)",
    "leaf(9).as_strided((3, 3), (1, 2), 1), leaf(9)[3:].as_strided((2,), (2,), 0)",
    "(leaf(6) * 1).as_strided_((2, 2), (1, 2))",
    "leaf(2, 7).unfold(1, 3, 2), leaf(4, 3).t().unfold(0, 2, 1), leaf().unfold(0, 1, 1)",
    "x = leaf(6) * 1; x.unfold(0, 2, 3).mul_(2); x",
    "x = data(4); x.as_strided((2,), (3,)).zero_(); x",
)

test_diagonals = cases(
    "leaf(3, 4).diagonal(1), leaf(2, 3, 4).diagonal(-1, 2, 0), leaf(2, 2).diagonal(5)",
    "x = leaf(3, 3) * 1; x.diagonal().mul_(2); x",
    "leaf(3).diag(1), leaf(3, 4).diag(-1), leaf(2, 2).diagflat(), leaf(2, 3).diag_embed(1, 2, 0)",
    "leaf(3, 4).trace(), ints(5, 2, 2).int().trace()",
    "leaf(2, 3, 4).tril(), leaf(3, 4).t().triu(1), (data(3, 3) > 0).tril(-1), data(2, 2).tril(2**62)",
    "(leaf(3, 3) * 1).triu_(), torch.full((2, 2), -math.inf).triu(1)",
    "torch.tril_indices(3, 4, -1), torch.triu_indices(3, 2, dtype=torch.int32)",
    "(leaf(3, 4) * 1).fill_diagonal_(2), data(7, 3).fill_diagonal_(0, True), data(2, 2, 2).fill_diagonal_(1)",
    "torch.block_diag(leaf(2), leaf(), ints(3, 2, 2)), torch.block_diag()",
)

test_relatives_of_views = cases(
    "torch.t_copy(leaf(2, 3)), torch.view_copy(leaf(4), (2, 2)), torch.squeeze_copy(leaf(1, 2), 0)",
    "torch.unbind_copy(leaf(2, 2)), torch.slice_copy(leaf(5), 0, 1, None, 2), leaf(4).narrow_copy(0, 1, 2)",
    "x = data(2); torch.alias_copy(x).zero_(); x",
    "leaf(2, 3).t().select_scatter(leaf(2), 0, 1), leaf(5).slice_scatter(leaf(2), 0, 1, step=2)",
    "leaf(3, 3).diagonal_scatter(leaf(2), 1), data(6).as_strided_scatter(leaf(2), (2,), (3,), 1)",
    "x = leaf(4) * 1; a, b = x.unsafe_chunk(2); a.mul_(2), b, a._base",
)

test_resize = cases(
    "data(2, 3).resize_(2, 2), data(2, 3).t().resize_(6), data(2, 3).t().resize_(3, 2)",
    "data(2).resize_(5)[:2], data(6)[2:3].resize_as_(data(3))",
    "data(24).resize_(1, 2, 3, 4, memory_format=torch.channels_last)",
    "leaf(2, 3).resize(3, 2), leaf(4).resize_as(data(2, 2))",
)

test_mistakes = errors(
    "data(4).view(4 / 2, 2)",
    "data(4).view(2, 4 / 2)",
    "data(4).split(4 / 2)",
    "data(1).squeeze(None)",
    "x = data(0); torch.cat([x, data(2)], out=x)",
    "torch.flip(data(2), 0)",
    "data(2, 2).repeat(2)",
    "data(2).repeat(-1)",
    "data(2).repeat_interleave(ints(3, 3))",
    "data(2).repeat_interleave(data(2))",
    "data(6).unflatten(0, (2, 2))",
    "data(2, 3).movedim(0, (1,))",
    "data(2).H",
    "torch.hstack([data(2, 2), data(3, 2)])",
    "torch.broadcast_shapes((2,), (3,))",
    "torch.meshgrid(data(2), ints(2, 2), indexing='ij')",
    "data(2).diagonal()",
    "data(2, 2, 2).diag()",
    "data(3).tril()",
    "data(4).as_strided((3,), (2,))",
    "data(4).unfold(0, 5, 1)",
    "leaf(4).resize_(2)",
    "data(4).resize(3)",
    "data(2, 2).select_scatter(data(1), 0, 0)",
)


test_refused = refusals("leaf(4).as_strided_scatter(data(2), (2,), (1,)).sum().backward()")


def test_resize_is_deprecated():
    with pytest.warns(UserWarning, match="non-inplace resize is deprecated"):
        borch.ones(4).resize(2, 2)

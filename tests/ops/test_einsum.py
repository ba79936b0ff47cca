import random

import pytest

from support.oracle import cases, check, errors

test_equations = cases(
    "torch.einsum('ij,jk', leaf(2, 3), leaf(3, 4))",
    "torch.einsum('ij,jk->ki', [leaf(2, 3), leaf(3, 4)])",
    "torch.einsum('bqhd,bkhd->bhqk', leaf(2, 3, 2, 4), leaf(2, 5, 2, 4))",
    "torch.einsum('bhqk,bkhd->bqhd', leaf(2, 2, 3, 5), leaf(2, 5, 2, 4))",
    "torch.einsum('ij->ji', leaf(2, 3)), torch.einsum('ij->', leaf(2, 3))",
    "torch.einsum('i,j', leaf(2), leaf(3)), torch.einsum('i,i', leaf(2), leaf(2))",
    "torch.einsum('ij,k->i', leaf(2, 3), leaf(2))",
    "torch.einsum('ij,jk', leaf(2, 1), leaf(3, 4))",
    "torch.einsum('bn, anm, bm -> ba', leaf(2, 5), leaf(3, 5, 4), leaf(2, 4))",
    "torch.einsum('...ij,...jk', leaf(4, 1, 2, 3), leaf(5, 3, 2))",
    "torch.einsum('...i->i', leaf(2, 3)), torch.einsum('aB', leaf(2, 3)), torch.einsum('', leaf())",
    "torch.einsum(leaf(2, 3, 4), [..., 0, 27], leaf(4), [27], [0, ...])",
    "torch.einsum('ij,jk', leaf(2, 0), leaf(0, 3))",
    "torch.einsum('ij,jk', leaf(2, 3, dtype=torch.cfloat), leaf(3, 2, dtype=torch.cfloat))",
    "torch.einsum('ij->i', ints(5, 2, 3).int()), torch.einsum('i,j', data(2), data(2).double())",
    "x = data(2, 3); torch.einsum('ij->ji', x).zero_(); x",
)
test_repeated_letters = cases(
    "torch.einsum('ii', leaf(3, 3)), torch.einsum('ii->i', leaf(3, 3))",
    "torch.einsum('iji,jjk->ki', leaf(2, 3, 2), leaf(3, 3, 4)), torch.einsum('iii', leaf(2, 2, 2))",
)


@pytest.mark.parametrize("seed", range(100))
def test_random_equations_give_torchs_values_and_strides(seed):
    pick = random.Random(seed)
    sizes = {letter: pick.choice([2, 3]) for letter in "abcde"}
    inputs = [pick.sample(list(sizes), pick.randint(0, 4)) for _ in range(pick.randint(1, 3))]
    used = sorted(set().union(*inputs))
    output = pick.sample(used, pick.randint(0, len(used)))
    equation = ",".join(map("".join, inputs)) + "->" + "".join(output)
    shapes = [[sizes[each] for each in term] for term in inputs]
    check(f"torch.einsum({equation!r}, *[leaf(*shape) for shape in {shapes}])", order=1)


test_mistakes = errors(
    "torch.einsum('ij')",
    "torch.einsum('ij', [])",
    "torch.einsum('i,j', data(2))",
    "torch.einsum('i', data(2), data(2))",
    "torch.einsum('i,j$', data(2), data(2, 2))",
    "torch.einsum('ij', data(2))",
    "torch.einsum('ij...', data(2))",
    "torch.einsum('..', data(2))",
    "torch.einsum('... ...', data(2))",
    "torch.einsum('i->1', data(2))",
    "torch.einsum('i->j', data(2))",
    "torch.einsum('i->ii', data(2))",
    "torch.einsum('i->......', data(2))",
    "torch.einsum('i->..', data(2))",
    "torch.einsum('ii', data(2, 3))",
    "torch.einsum('ij,jk', data(2, 3), data(4, 5))",
    "torch.einsum('...,...', data(2, 3), data(4, 5))",
    "torch.einsum('ij,jk', data(2, 2), data(2, 2).double())",
    "torch.einsum(data(2), [52])",
    "torch.einsum('i', np.ones(2))",
    "torch.einsum(3, data(2))",
)

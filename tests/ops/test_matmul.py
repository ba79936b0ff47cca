from support.oracle import cases, errors

test_products = cases(
    "x = leaf(2, 3) @ leaf(3, 2); x, history(x)",
    "x = leaf(3) @ leaf(3); x, history(x)",
    "x = leaf(2, 3) @ leaf(3); x, history(x)",
    "x = leaf(3) @ leaf(3, 2); x, history(x)",
    "x = leaf(4, 2, 3) @ leaf(3, 2); x, history(x)",
    "x = leaf(4, 2, 3) @ leaf(4, 3, 2); x, history(x)",
    "x = leaf(2, 3) @ leaf(4, 3, 2); x, history(x)",
    "x = leaf(3) @ leaf(4, 3, 2); x, history(x)",
    "data(3) @ leaf(4, 3, 2)",
    "leaf(4, 3, 2).mT @ data(3)",
    "leaf(1, 2, 3) @ leaf(4, 3, 2)",
    "leaf(5, 1, 2, 3) @ leaf(4, 3, 2)",
    "ints(5, 2, 3) @ ints(5, 3, 2)",
    "torch.addmm(leaf(2), leaf(4, 3), leaf(3, 2), beta=0.5, alpha=2)",
)

test_products_errors = errors(
    "data(3, 4) @ data(3, 4)",
    "data(2) @ data(3)",
    "data(2, 3) @ data(2)",
    "data(4, 2, 3) @ data(2, 2)",
    "data(4, 2, 3) @ data(4, 2, 2)",
    "data(4, 2, 3) @ data(5, 3, 2)",
    "data() @ data(2)",
    "data(2, 2) @ data(2, 2).double()",
    "data(2, 2) @ 2",
)

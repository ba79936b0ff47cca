from support.oracle import cases, errors, refusals

SETUP = """
import collections, random
D = torch.utils.data
table = D.TensorDataset(data(7, 2), ints(5, 7))
seeded = torch.Generator().manual_seed(1)
class Noisy(D.Dataset):
    def __len__(self):
        return 7
    def __getitem__(self, i):
        return i, torch.rand(1), random.random(), np.random.rand()
class Stream(D.IterableDataset):
    end = 5
    def __iter__(self):
        worker = D.get_worker_info()
        return iter(range(self.end) if worker is None else range(3 * worker.id, self.end))
random.seed(0); np.random.seed(0)
"""


def on_data(make, *sources):
    return make(*[SETUP + source for source in sources])


def passes(arguments):
    """Two passes with draws in between, which show every use of a generator."""
    return (
        f"loader = D.DataLoader({arguments})\n"
        "[[(b, torch.rand(1), torch.rand(1, generator=seeded)) for b in loader] for _ in 'ab'], "
        "torch.rand(1), random.random(), np.random.rand()"
    )


test_order = on_data(
    cases,
    passes("table, 3"),
    passes("table, 3, shuffle=True"),
    passes("table, 7, shuffle=True, generator=seeded"),
    passes("table, 2, shuffle=True, drop_last=True, generator=seeded"),
    passes("table, None, shuffle=True"),
    passes("D.random_split(table, [5, 2])[0], 2, shuffle=True"),
    passes("table, 4, sampler=D.RandomSampler(table, True, 40)"),
    "next(iter(D.DataLoader(table, 4, sampler=D.RandomSampler(table, True, 10**15))))",
    passes("table, 4, sampler=D.RandomSampler(table, num_samples=10, generator=seeded)"),
    passes("table, 2, sampler=D.SubsetRandomSampler(np.array([1, 4, 6]))"),
    passes("table, 2, sampler=D.SubsetRandomSampler(torch.tensor([1, 4, 6]))"),
    passes("table, 2, sampler=D.WeightedRandomSampler([1, 5, 2], 5)"),
    passes("table, 2, sampler=D.WeightedRandomSampler([1, 5, 2], 2, False)"),
    passes("table, 2, sampler=D.DistributedSampler(table, 3, 2)"),
    passes("table, 2, sampler=D.DistributedSampler(table, 3, 1, False, drop_last=True)"),
    passes("table, batch_sampler=[[0, -1], [2]]"),
    passes("table, 3, collate_fn=lambda samples: samples"),
    passes("Noisy(), 3, shuffle=True"),
    passes("Stream(), 2"),
    passes("Stream() + Stream(), 3, drop_last=True"),
)
test_workers = on_data(
    cases,
    passes("Noisy(), 2, shuffle=True, num_workers=2"),
    passes("Noisy(), 1, shuffle=True, num_workers=2, persistent_workers=True, generator=seeded"),
    passes("Stream(), 2, num_workers=2"),
    "def start(id): D.get_worker_info().dataset.end += 2 * id\n"
    + passes("Stream(), None, num_workers=2, worker_init_fn=start"),
)
test_datasets = on_data(
    cases,
    "[s.indices for s in D.random_split(table, [0.5, 0.3, 0.2], seeded)]",
    "both = table + D.Subset(table, [3, 1]); len(both), both[7], both[-1], both.cumulative_sizes",
    "D.Subset(table, [3, 1, 2])[[0, 2]], D.Subset(table, [3, 1, 2])[1:]",
    "list(D.DataLoader(D.StackDataset(a=table, b=range(7)), 4))",
    "len(D.DataLoader(table, 2)), len(D.DataLoader(table, 2, drop_last=True))",
    "x, _ = next(iter(D.DataLoader(table, 7))); x.zero_(); table[0]",
    "next(iter(D.DataLoader(D.TensorDataset(leaf(3, 2), data(2, 3).t()), 2)))",
    "next(iter(D.DataLoader(D.TensorDataset(data(3, 4, 4, 2).permute(0, 3, 1, 2)), 2)))",
)
test_collate = on_data(
    cases,
    "D.default_collate([(1, 1.5, True, 'a', np.float32(1), np.ones(2))] * 2)",
    "D.default_collate([{'a': [1, 2], 'b': 'x'}] * 2)",
    "D.default_collate([collections.namedtuple('P', 'x y')(1, 2)] * 2)",
    "type(D.default_collate([collections.OrderedDict(a=1)])).__name__",
    "D.default_collate([np.float64(1)]), D.default_collate([range(2)]), D.default_collate([1, 2.5])",
    "D.default_collate([np.ones(2), np.ones(2, np.float32)]), D.default_collate([data(), ints(3)])",
    "D.default_collate([data(2, dtype=torch.bfloat16)] * 2), D.default_collate([leaf(2), data(2)])",
    "D.default_convert((1, np.ones(2), {'a': np.int32(1)}, 'text', None))",
)
test_mistakes = on_data(
    errors,
    "D.TensorDataset(data(2), data(3))",
    "D.TensorDataset(np.ones(2))",
    "D.random_split(table, [3, 3])",
    "D.DataLoader([], shuffle=True)",
    "D.DataLoader(table, 0)",
    "D.DataLoader(table, 2.0)",
    "D.DataLoader(table, shuffle=True, sampler=[0])",
    "D.DataLoader(table, 2, batch_sampler=[[0]])",
    "D.DataLoader(table, persistent_workers=True)",
    "D.DataLoader(table, prefetch_factor=2)",
    "D.DataLoader(Stream(), shuffle=True)",
    "len(D.DataLoader(Stream()))",
    "D.DataLoader(table)[0]",
    "next(D.DataLoader(table))",
    "iter(D.DataLoader(table)).next()",
    "D.DataLoader(table).batch_size = 2",
    "list(D.DataLoader(D.Dataset()))",
    "list(D.DataLoader(table, sampler=[7]))",
    "list(D.DataLoader([data(2), data(3)], 2))",
    "list(D.DataLoader([[1], [1, 2]], 2))",
    "list(D.DataLoader([np.ones(2), np.ones(3)], 2))",
    "list(D.DataLoader([np.ones(2)[::-1]]))",
    "list(D.DataLoader([None]))",
    "list(D.DataLoader([np.array(['a'])]))",
    "class Shifted(D.Subset):\n def __getitem__(self, i): return i\nShifted(table, [0])",
)
test_refusals = on_data(refusals, "D.IterDataPipe")

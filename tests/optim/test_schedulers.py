from support.oracle import cases, errors

SETUP = """
L, S = torch.optim.lr_scheduler, torch.optim.swa_utils
def new(kind="SGD"):
    return getattr(torch.optim, kind)([{"params": data(1)}, {"params": data(1), "lr": 0.3}], lr=0.1)
o = new()
"""
SCHEDULES = (
    "L.LambdaLR(o, [lambda e: 0.9**e, lambda e: 1 / (e + 1)])",
    "L.MultiplicativeLR(o, lambda e: 0.95)",
    "L.StepLR(o, 3)",
    "L.MultiStepLR(o, [2, 5, 5], 0.3)",
    "L.ConstantLR(o)",
    "L.LinearLR(o, 0.1, 0.9)",
    "L.ExponentialLR(o, 0.9)",
    "L.PolynomialLR(o, 7, 2.0)",
    "L.CosineAnnealingLR(o, 4, 0.01)",
    "L.CosineAnnealingWarmRestarts(o, 2, 2, 0.01)",
    "L.CyclicLR(o, 0.01, [0.1, 0.2], 2, 3)",
    "L.CyclicLR(o, 0.01, 0.1, 2, mode='triangular2', cycle_momentum=False)",
    "L.CyclicLR(o := new('Adam'), 0.01, 0.1, 3, mode='exp_range', gamma=0.9)",
    "L.CyclicLR(o, 0.01, 0.1, 2, scale_fn=lambda x: 1 / x)",
    "L.OneCycleLR(o, 1.0, 13)",
    "L.OneCycleLR(o := new('AdamW'), [1.0, 2.0], epochs=2, steps_per_epoch=7, three_phase=True, anneal_strategy='linear')",
    "L.SequentialLR(o, [L.LinearLR(o, 0.1, total_iters=3), L.CosineAnnealingLR(o, 6)], [3])",
    "L.SequentialLR(o, [L.ExponentialLR(o, 0.5), L.OneCycleLR(o, 1.0, 20), L.CosineAnnealingWarmRestarts(o, 3)], [2, 6])",
    "L.ChainedScheduler([L.ConstantLR(o, 0.1, 2), L.ExponentialLR(o, 0.9)])",
    "S.SWALR(o, 0.05, 4)",
    "S.SWALR(o, 0.05, 0, 'linear')",
)


def trace(schedule, step="s.step()"):
    """Rates are printed in full, so they are compared as text. A checkpoint is taken halfway."""
    return f"""{SETUP}
s = {schedule}
for i in range(12):
    print(s.get_last_lr(), [(g["lr"], g.get("momentum"), g.get("betas")) for g in o.param_groups])
    o.step(); {step}
    if i == 5:
        saved, options = copy.deepcopy((s.state_dict(), o.state_dict()))
        o = new(); s = {schedule}; s.load_state_dict(saved); o.load_state_dict(options)
def plain(x):
    if isinstance(x, dict):
        return sorted((key, plain(value)) for key, value in x.items())
    return [plain(each) for each in x] if isinstance(x, list) else x
plain(s.state_dict()), plain(o.state_dict())
"""


test_rates_and_checkpoints = cases(*map(trace, SCHEDULES))
test_given_epoch = cases(
    *[trace(schedule, "s.step(2 * i)") for schedule in SCHEDULES[:11]],
    trace("L.CosineAnnealingWarmRestarts(o, 2)", "s.step(i * 0.7)"),
    trace("L.CosineAnnealingWarmRestarts(o, 2, 3)", "s.step(i * 0.9)"),
)
test_plateau = cases(
    trace("L.ReduceLROnPlateau(o, patience=1, cooldown=1, min_lr=1e-3)", "s.step(abs(i - 2))"),
    trace("L.ReduceLROnPlateau(o, 'max', 0.5, 0, 1.5, 'abs')", "s.step(torch.tensor(i))"),
)
test_resume_by_last_epoch = cases(
    *[
        f"{SETUP}L.StepLR(o, 1); s = {schedule[:-1]}, last_epoch=2); o.step(); s.step(); repr(s.get_last_lr())"
        for schedule in SCHEDULES[:11]
    ]
)
test_other_uses = cases(
    f"{SETUP}o = torch.optim.SGD([data(1)], torch.tensor(0.1)); lr = o.param_groups[0]['lr']\n"
    "s = L.StepLR(o, 1); o.step(); s.step(); lr, s.get_last_lr()",
    f"""{SETUP}
class Warmup(L._LRScheduler):
    def get_lr(self):
        return [base * self.last_epoch / 4 for base in self.base_lrs]
s = Warmup(o); o.step(); s.step(); s.get_last_lr()""",
    f"""{SETUP}
import warnings
with warnings.catch_warnings(record=True) as caught:
    L.StepLR(o, 1).step(); s = L.StepLR(o, 1); o.step(); s.step(); s.get_lr()
[str(each.message)[:60] for each in caught]""",
)
test_averaging = cases(
    *[
        f"""{SETUP}
model = nn.Sequential(nn.Linear(2, 2), nn.BatchNorm1d(2)); average = S.AveragedModel(model, {options})
for _ in range(3):
    model[0].reset_parameters(); model(data(4, 2)); average.update_parameters(model)
before = copy.deepcopy(average.state_dict())
S.update_bn([[data(4, 2), 0], [data(4, 2), 1]], average)
before, average.state_dict()"""
        for options in ("", "multi_avg_fn=S.get_ema_multi_avg_fn(0.9), use_buffers=True")
    ]
)
test_mistakes = errors(
    *[
        SETUP + call
        for call in (
            "L.StepLR(nn.Module(), 1)",
            "L.StepLR(o, 1, verbose=True)",
            "L.LambdaLR(o, [abs])",
            "L.LambdaLR(o, abs, verbose=True)",
            "L.MultiplicativeLR(o, 3)",
            "L.ConstantLR(o, 2)",
            "L.LinearLR(o, 0)",
            "L.ReduceLROnPlateau(o, factor=1)",
            "L.ReduceLROnPlateau(o, 'low')",
            "L.ReduceLROnPlateau(o).step()",
            "L.CyclicLR(o, [1], 1)",
            "L.CyclicLR(new('Adagrad'), 1, 1)",
            "L.CosineAnnealingWarmRestarts(o, 0)",
            "L.OneCycleLR(o, 1)",
            "s = L.OneCycleLR(o, 1, 5); [s.step() for _ in range(6)]",
            "L.SequentialLR(o, [L.StepLR(o, 1)], [1])",
            "L.ChainedScheduler([L.ReduceLROnPlateau(o)])",
        )
    ]
)

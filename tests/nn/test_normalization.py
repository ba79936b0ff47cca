"""The norm layers and their functions."""

import numpy as np

import borch
from borch.nn import functional as F
from support.oracle import cases, errors

LAST = ".contiguous(memory_format=torch.channels_last)"

test_functions = cases(
    "F.layer_norm(leaf(2, 3, 4), (3, 4), leaf(3, 4), leaf(3, 4))",
    "F.layer_norm(leaf(9, 4), [4], data(4), leaf(4))",
    "F.layer_norm(leaf(4, 3).T, [4], leaf(4))",
    "F.layer_norm(leaf(4), [4], leaf(4)), F.layer_norm(leaf(3, 1), [1], leaf(1), eps=1)",
    "F.layer_norm(data(3, 4), [4], leaf(4)), F.layer_norm(leaf(0, 4), [4], leaf(4))",
    "F.layer_norm(leaf(3, 4), [4]).relu_()",
    "torch.native_layer_norm(leaf(2, 3, 4), (3, 4), None, None, 0.1)",
    "F.batch_norm(leaf(9, 3, 2), None, None, leaf(3), leaf(3), True)",
    "F.batch_norm(leaf(5, 3), None, None, data(3), leaf(3), True)",
    "F.batch_norm(leaf(2, 3, 2), data(3), data(3).abs(), leaf(3), leaf(3))",
    "F.batch_norm(leaf(0, 3), data(3), data(3), leaf(3), leaf(3), True)",
    f"F.batch_norm(leaf(2, 3, 2, 2){LAST}, None, None, leaf(3), None, True)",
    "F.batch_norm(leaf(2, 4, 3).transpose(1, 2), None, None, training=True)",
    "s = data(3), data(3); torch.native_batch_norm(leaf(4, 3), None, None, *s, True, 0.3, 0.1), s",
    "s = data(3), data(3); torch.batch_norm_update_stats(data(4, 3, 2), *s, 0.3), s, s[0]._version",
    "F.group_norm(leaf(2, 4, 3), 2, leaf(4), leaf(4)), F.group_norm(leaf(1, 2, 3), 2, leaf(2))",
    f"F.group_norm(leaf(2, 4, 2, 2){LAST}, 2)",
    f"F.batch_norm(leaf(2, 3, 4, 2){LAST}[:, :, ::2], None, None, training=True)",
    "torch.native_group_norm(leaf(2, 4, 3), leaf(4), leaf(4), 2, 4, 3, 2, 0.1)",
    "s = data(3), data(3); F.instance_norm(leaf(2, 3, 4), *s, leaf(3), leaf(3)), s",
    "F.instance_norm(leaf(2, 3, 4), data(3), data(3).abs(), use_input_stats=False)",
    "F.rms_norm(leaf(2, 3), [3], leaf(3)), F.rms_norm(leaf(2, 3), [2, 3], eps=0.1)",
    "F.local_response_norm(leaf(2, 5, 2), 4, 0.5), F.local_response_norm(leaf(1, 2, 2, 2), 5, 0.5)",
    slack=5,
)
test_large_and_offset = cases(
    "F.batch_norm(data(2, 2, 30_000) + 30, None, None, training=True)[..., :2]",
    "F.layer_norm(data(2, 60_000) + 30, [60_000])[:, :4]",
)


def test_a_long_batch_loses_no_accuracy():
    x = np.random.default_rng(0).normal(30, 1, (50_000, 2)).astype(np.float32)
    exact = (x - x.mean(0, np.float64)) / np.sqrt(x.var(0, np.float64) + 1e-5)
    got = F.batch_norm(borch.from_numpy(x), None, None, training=True)
    np.testing.assert_allclose(got.numpy(), exact, atol=1e-5)


test_bias_without_weight = cases(  # PyTorch fails on the second derivative of these
    "F.layer_norm(leaf(9, 4), [4], None, leaf(4))",
    "F.batch_norm(leaf(5, 3), None, None, None, leaf(3), True)",
    order=1,
)
test_half_precision = cases(
    "F.layer_norm(leaf(2, 8, dtype=torch.float16) * 300, [8], data(8), data(8))",
    "F.batch_norm(leaf(8, 2, dtype=torch.bfloat16), None, None, leaf(2), leaf(2), True)",
    "m = nn.BatchNorm1d(2).half(); m(data(8, 2).half()), m.running_var",
    order=1,
)
test_running_statistics = cases(
    *[
        f"""
        m = nn.{layer}
        trained = [m(leaf(3, 2, 4)) for _ in range(3)]
        m, trained, m.eval()(leaf(3, 2, 4)), m.state_dict()
        """
        for layer in (
            "BatchNorm1d(2)",
            "BatchNorm1d(2, momentum=None, bias=False)",
            "BatchNorm1d(2, affine=False, track_running_stats=False)",
            "SyncBatchNorm(2)",
            "LazyBatchNorm1d(momentum=0.5)",
            "InstanceNorm1d(2, affine=True, track_running_stats=True)",
            "LazyInstanceNorm1d()",
        )
    ],
    "m = nn.BatchNorm1d(2); m.track_running_stats = False; m(data(3, 2)), m.state_dict()",
    slack=5,
)
test_transforms = cases(
    "torch.func.vmap(torch.func.grad(lambda x: F.layer_norm(x, [3])[0]))(data(2, 3))",
    "torch.func.jvp(lambda x: F.group_norm(x, 2), (data(2, 4, 2),), (data(2, 4, 2),))",
    "torch.func.vmap(lambda x: F.batch_norm(x, None, None, training=True))(data(2, 4, 3)).contiguous()",
    "torch.func.jacfwd(nn.BatchNorm1d(2).eval().requires_grad_(False))(data(3, 2)).contiguous()",
)
test_modules = cases(
    "nn.LayerNorm(3), nn.LayerNorm([2, 3], bias=False), nn.RMSNorm(np.int64(3)), nn.GroupNorm(1, 2)",
    "m = nn.LazyBatchNorm2d(bias=False); repr(m), list(m.state_dict())",
    "m = nn.LazyBatchNorm1d(); m.load_state_dict(nn.BatchNorm1d(2).state_dict()); m(data(3, 2)), m",
    "nn.InstanceNorm2d(2, affine=True)(leaf(2, 3, 3))",
    "nn.BatchNorm1d(2, affine=False).load_state_dict({'running_mean': data(2), 'running_var': data(2)})",
    """
    old = nn.BatchNorm2d(2, bias=False).eval()
    new = nn.SyncBatchNorm.convert_sync_batchnorm(nn.Sequential(nn.Identity(), old))
    new, new[1].weight is old.weight, new[1].running_var is old.running_var, new[1].training
    """,
    slack=5,
)
test_mistakes = errors(
    "nn.BatchNorm1d(3)(data(1, 3))",
    "nn.BatchNorm1d(3)(data(2, 5, 3))",
    "nn.BatchNorm1d(3)(data(3))",
    "nn.BatchNorm2d(3)(data(3, 4, 4))",
    "nn.BatchNorm1d(3)(data(2, 3).double())",
    "nn.BatchNorm1d(3).double()(data(2, 3))",
    "nn.BatchNorm1d(3)(ints(3, 2, 3))",
    "nn.BatchNorm1d(3, eps=0)(data(2, 3))",
    "F.batch_norm(data(2, 3), None, None)",
    "F.batch_norm(data(2, 3), data(3), None, training=True)",
    "F.batch_norm(data(2, 3), leaf(3), data(3))",
    "nn.LayerNorm(4)(data(4, 3))",
    "nn.LayerNorm(3)(data(4, 3).double())",
    "nn.LayerNorm(3)(ints(3, 4, 3))",
    "F.layer_norm(data(4, 3), 3)",
    "nn.RMSNorm(4)(data(4, 3))",
    "nn.GroupNorm(3, 4)",
    "nn.GroupNorm(2, 4)(data(2, 6, 2))",
    "nn.GroupNorm(2, 4)(data(2, 5, 2))",
    "nn.GroupNorm(4, 4)(data(1, 4))",
    "nn.InstanceNorm2d(2)(data(1, 2, 1, 1))",
    "nn.InstanceNorm1d(2, affine=True)(data(1, 3, 2))",
    "nn.InstanceNorm1d(2).load_state_dict({'running_mean': data(2), 'running_var': data(2)})",
)

from support.oracle import cases, errors

test_checks = cases(
    *[
        f"m = torch.{name}; m.is_available(), m.device_count()"
        for name in ("cuda", "xpu", "mps", "accelerator", "cpu")
    ],
    "b = torch.backends; b.mps.is_available(), b.mps.is_built(), b.cuda.is_built(), b.cudnn.version()",
    "torch.accelerator.current_accelerator(check_available=True)",
    "c = torch.cuda; c.manual_seed(1), c.manual_seed_all(1), c.empty_cache(), torch.rand(1)",
    "c = torch.cuda; c.max_memory_allocated(), c.memory_reserved(0), c.is_bf16_supported()",
    "c = torch.backends.cudnn; c.enabled, c.benchmark, c.deterministic, c.allow_tf32",
    "c = torch.backends.cudnn\nwith c.flags(benchmark=True): inside = c.benchmark\ninside, c.benchmark",
    "torch.backends.cuda.matmul.allow_tf32, torch.backends.cuda.flash_sdp_enabled()",
    "isinstance(data(1), torch.cuda.FloatTensor), issubclass(torch.cuda.OutOfMemoryError, RuntimeError)",
)
test_settings = cases(
    "torch.set_num_threads(1); torch.get_num_threads()",
    "torch.set_default_device('cpu'); found = torch.get_default_device(); torch.set_default_device(None); found",
    "torch.set_default_tensor_type(torch.DoubleTensor); torch.ones(1)",
    """
    torch.set_float32_matmul_precision("high"); found = torch.get_float32_matmul_precision()
    torch.set_float32_matmul_precision("highest"); found
    """,
    """
    torch.use_deterministic_algorithms(True, warn_only=True)
    found = torch.are_deterministic_algorithms_enabled(), torch.get_deterministic_debug_mode()
    torch.use_deterministic_algorithms(False); found
    """,
)
test_use = errors(
    *[
        f"torch.{call}"
        for call in (
            "cuda.synchronize()",
            "cuda.current_device()",
            "cuda.get_device_name(0)",
            "cuda.set_device(0)",
            "cuda.reset_peak_memory_stats()",
            "cuda.Event(enable_timing=True)",
            "cuda.Stream()",
            "cuda.FloatTensor([1])",
            "cuda.device(0).__enter__()",
            "xpu.synchronize()",
            "mps.empty_cache()",
            "accelerator.set_device_index(0)",
            "set_default_tensor_type('torch.cuda.FloatTensor')",
            "set_default_tensor_type(torch.LongTensor)",
            "set_num_threads(0)",
            "use_deterministic_algorithms(1)",
        )
    ]
)

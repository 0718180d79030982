"""Each setting of `accelerate launch` is honoured or refused."""

import pytest

from bingli import PretrainSettings, UserError
from pretrain.distributed.launcher_settings import find_deepspeed_config, with_launcher_settings


@pytest.fixture
def accelerate(monkeypatch):
    def set_variables(**variables):
        for name, value in variables.items():
            monkeypatch.setenv(f"ACCELERATE_{name}", value)

    return set_variables


def test_accelerates_defaults_change_nothing(accelerate):
    accelerate(MIXED_PRECISION="no", DYNAMO_BACKEND="NO", USE_CPU="False", GRADIENT_ACCUMULATION_STEPS="1")
    settings = PretrainSettings(precision="bf16")
    assert with_launcher_settings(settings) == settings
    assert find_deepspeed_config(settings) is None


def test_precision_compilation_and_clipping_are_honoured(accelerate):
    accelerate(MIXED_PRECISION="bf16", DYNAMO_BACKEND="INDUCTOR", GRADIENT_CLIPPING="0.5")
    settings = with_launcher_settings(PretrainSettings())
    assert (settings.precision, settings.compile, settings.max_grad_norm) == ("bf16", True, 0.5)


def test_a_zero_stage_and_its_offloading_are_honoured(accelerate):
    accelerate(USE_DEEPSPEED="true", DEEPSPEED_ZERO_STAGE="3", DEEPSPEED_CONFIG_FILE="None")
    accelerate(DEEPSPEED_OFFLOAD_OPTIMIZER_DEVICE="cpu", DEEPSPEED_OFFLOAD_PARAM_DEVICE="none")
    zero = find_deepspeed_config(PretrainSettings())["zero_optimization"]
    assert (zero["stage"], zero["offload_optimizer"], zero.get("offload_param")) == (3, {"device": "cpu"}, None)


@pytest.mark.parametrize(
    ("variables", "flags", "message"),
    [
        ({"USE_FSDP": "true"}, [], "FSDP"),
        ({"USE_MEGATRON_LM": "true"}, [], "Megatron"),
        ({"MIXED_PRECISION": "fp8"}, [], "fp8"),
        ({"MIXED_PRECISION": "bf16"}, ["--precision=fp32"], "one place"),
        ({"DYNAMO_BACKEND": "TENSORRT"}, [], "not tensorrt"),
        ({"DYNAMO_BACKEND": "INDUCTOR"}, ["--no-compile"], "one place"),
        ({"GRADIENT_ACCUMULATION_STEPS": "4"}, [], "--batch-size"),
        ({"USE_DEEPSPEED": "true", "DEEPSPEED_ZERO_STAGE": "0"}, [], "plain DDP"),
        ({"USE_DEEPSPEED": "true", "DEEPSPEED_OFFLOAD_PARAM_DEVICE": "nvme"}, [], "NVMe"),
        ({"USE_DEEPSPEED": "true", "DEEPSPEED_ZERO_STAGE": "3"}, ["--deepspeed=zero1"], "one place"),
    ],
)
def test_what_cannot_be_honoured_is_refused(cli, accelerate, tmp_path, tokens, bert, variables, flags, message):
    accelerate(**variables)
    assert cli("pretrain", tokens, "--model", bert, "--out", tmp_path / "out", *flags).refused(message)
    assert not (tmp_path / "out").exists()


def test_cpu_is_refused_while_a_gpu_is_visible(accelerate, monkeypatch):
    accelerate(USE_CPU="True")
    monkeypatch.setattr("torch.cuda.is_available", lambda: True)
    with pytest.raises(UserError, match="CUDA_VISIBLE_DEVICES"):
        with_launcher_settings(PretrainSettings())

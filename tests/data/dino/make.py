"""Writes the golden data beside this file, on random weights. Needs `transformers`."""

from pathlib import Path

import torch
from safetensors.torch import save_file
from transformers import AutoModel, Dinov2Config, DINOv3ViTConfig

SIZES = {"hidden_size": 32, "num_hidden_layers": 2, "num_attention_heads": 2, "patch_size": 4}
CONFIGS = {
    "v2": Dinov2Config(image_size=16, mlp_ratio=2, **SIZES),
    "v3": DINOv3ViTConfig(intermediate_size=48, num_register_tokens=4, **SIZES),
}
MEAN, STD = torch.tensor([[0.485, 0.456, 0.406], [0.229, 0.224, 0.225]])[..., None, None]

torch.manual_seed(0)
torch.set_grad_enabled(False)
for name, config in CONFIGS.items():
    model = AutoModel.from_config(config).eval()
    for parameter in model.parameters():
        parameter.normal_(0, 0.2 if parameter.ndim == 2 else 0.7)
    folder = Path(__file__).parent / name
    model.save_pretrained(folder)
    expected = {}
    for shape, size in {"square": (16, 16), "wide": (12, 28)}.items():
        images = expected[f"{shape}.images"] = torch.rand(2, 3, *size)
        blocks = model.encoder.layer if name == "v2" else model.model.layer
        outputs = []
        hooks = [
            b.register_forward_hook(lambda *call, to=outputs: to.append(call[2])) for b in blocks
        ]
        model((images - MEAN) / STD)
        expected[f"{shape}.stages"] = torch.stack(outputs)
        for hook in hooks:
            hook.remove()
    save_file(expected, folder / "expected.safetensors")

"""Convert a Llama or Qwen2 model from safetensors to a Q8_0 GGUF file, without torch.

A setting that the file would not reproduce is refused: a wrongly converted model still answers, only worse.
"""

import math
from pathlib import Path
from typing import Any, NamedTuple

import gguf
import numpy as np
from gguf.utility import LocalTensor, SafetensorsLocal
from tqdm import tqdm

from ...errors import InputError
from .weights import USE_GGUF, list_weights, read_json

STORED_TYPES = ("BF16", "F16", "F32")  # safetensors and GGUF have the same names for these
Q8_0 = gguf.GGMLQuantizationType.Q8_0
F32 = gguf.GGMLQuantizationType.F32
Q8_0_BLOCK = gguf.GGML_QUANT_SIZES[Q8_0][0]
_BYTE_LEVEL = {"type": "ByteLevel", "add_prefix_space": False, "use_regex": True}
_QWEN_WORDS = (
    r"(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}| ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+"
)
ARCHITECTURES = {"llama": gguf.MODEL_ARCH.LLAMA, "qwen2": gguf.MODEL_ARCH.QWEN2}  # llama.cpp has the same names
PRE_TOKENIZERS = {  # llama.cpp's name for each way of splitting text
    "smollm": [{"type": "Digits", "individual_digits": True}, _BYTE_LEVEL],
    "gpt-2": [_BYTE_LEVEL],
    "qwen2": [
        {"type": "Split", "pattern": {"Regex": _QWEN_WORDS}, "behavior": "Isolated", "invert": False},
        _BYTE_LEVEL | {"use_regex": False},
    ],
}


class ModelSettings(NamedTuple):
    """Everything about a model but its weights."""

    config: dict[str, Any]
    tokenizer: dict[str, Any]
    tokenizer_config: dict[str, Any]
    pre_tokenizer: str
    chat_template: str


def read_model(folder: Path, name: str) -> ModelSettings:
    """Read a model's settings, and raise InputError if it cannot be converted."""
    if not (folder / "config.json").is_file():
        raise InputError(f"{name} has no config.json, so it cannot be converted.\n{USE_GGUF}")
    config = read_json(folder / "config.json")
    unsupported = _find_unsupported(config)
    if unsupported:
        raise _refuse(name, unsupported)
    tokenizer = read_json(folder / "tokenizer.json")
    tokenizer_config = read_json(folder / "tokenizer_config.json")
    pre_tokenizer = _name_pre_tokenizer(tokenizer)
    if not pre_tokenizer:
        raise _refuse(name, "its kind of tokenizer")
    template = _read_chat_template(folder, tokenizer_config)
    if not template:
        raise InputError(f"{name} has no chat template, so it cannot answer messages. Choose its Instruct version.")
    return ModelSettings(config, tokenizer, tokenizer_config, pre_tokenizer, template)


def convert(folder: Path, target: Path, name: str) -> None:
    """Write the model in `folder` to `target`, with one tensor in memory at a time. Errors call it `name`."""
    model = read_model(folder, name)
    config = model.config
    writer = gguf.GGUFWriter(target, config["model_type"])
    try:
        config["num_key_value_heads"] = config.get("num_key_value_heads") or config["num_attention_heads"]
        _add_architecture(writer, config)
        _add_tokenizer(writer, model)
        _write_tensors(writer, config, _index_tensors(folder, config, name))
    except (KeyError, ValueError) as error:
        raise InputError(f"{name} is incomplete or damaged ({error!r}). Save or copy the model again.") from error
    finally:
        writer.close()


def _refuse(name: str, what: str) -> InputError:
    return InputError(f"{name}: Saiten converts the SmolLM2 and Qwen2 families, and cannot convert {what}.\n{USE_GGUF}")


def _rope(config: dict[str, Any]) -> dict[str, Any]:
    """The rotary settings, which transformers 5 gathers under one key."""
    older = {"rope_theta": config.get("rope_theta", 10000.0), **(config.get("rope_scaling") or {})}
    return older | (config.get("rope_parameters") or {})


def _find_unsupported(config: dict[str, Any]) -> str | None:
    rope = _rope(config)
    if config.get("model_type") not in ARCHITECTURES:
        return f'the architecture "{config.get("model_type")}"'
    kind = rope.get("rope_type", rope.get("type", "default"))
    if kind != "default":
        return f'the rope scaling "{kind}"'
    if config.get("use_sliding_window"):
        return "sliding-window attention"
    if config.get("hidden_act", "silu") != "silu":
        return f'the activation "{config["hidden_act"]}"'
    return "weights that are already quantized" if config.get("quantization_config") else None


def _name_pre_tokenizer(tokenizer: dict[str, Any]) -> str | None:
    # llama.cpp has no normalizer. Nearly all text is in NFC already.
    if tokenizer.get("model", {}).get("type") != "BPE" or tokenizer.get("normalizer") not in (None, {"type": "NFC"}):
        return None
    splitter = tokenizer.get("pre_tokenizer") or {}
    steps = [
        {key: step[key] for key in step if key != "trim_offsets"} for step in splitter.get("pretokenizers", [splitter])
    ]
    return next((name for name, known in PRE_TOKENIZERS.items() if steps == known), None)


def _read_chat_template(folder: Path, tokenizer_config: dict[str, Any]) -> str | None:
    file = folder / "chat_template.jinja"
    if file.is_file():
        return file.read_text(encoding="utf-8")
    template = tokenizer_config.get("chat_template")
    if isinstance(template, list):
        return next((entry["template"] for entry in template if entry["name"] == "default"), None)
    return template


def _add_architecture(writer: gguf.GGUFWriter, config: dict[str, Any]) -> None:
    head_size = config.get("head_dim") or config["hidden_size"] // config["num_attention_heads"]
    writer.add_file_type(gguf.LlamaFileType.MOSTLY_Q8_0)
    writer.add_quantization_version(gguf.GGML_QUANT_VERSION)
    writer.add_vocab_size(config["vocab_size"])
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_head_count(config["num_attention_heads"])
    writer.add_head_count_kv(config["num_key_value_heads"])
    writer.add_key_length(head_size)
    writer.add_value_length(head_size)
    writer.add_rope_dimension_count(head_size)
    writer.add_rope_freq_base(_rope(config)["rope_theta"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])


def _add_tokenizer(writer: gguf.GGUFWriter, model: ModelSettings) -> None:
    bpe = model.tokenizer["model"]
    entries = {index: (token, gguf.TokenType.NORMAL) for token, index in bpe["vocab"].items()}
    for added in model.tokenizer.get("added_tokens", []):
        kind = gguf.TokenType.CONTROL if added["special"] else gguf.TokenType.USER_DEFINED
        entries[added["id"]] = (added["content"], kind)
    # The embedding matrix may have more rows than there are tokens.
    rows = [entries.get(index, (f"[PAD{index}]", gguf.TokenType.UNUSED)) for index in range(model.config["vocab_size"])]
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre(model.pre_tokenizer)
    writer.add_token_list([token for token, _ in rows])
    writer.add_token_types([kind for _, kind in rows])
    writer.add_token_merges([merge if isinstance(merge, str) else " ".join(merge) for merge in bpe["merges"]])
    ids = {token: index for index, (token, _) in entries.items()}
    writer.add_eos_token_id(ids[_special_token(model, "eos_token")])
    writer.add_bos_token_id(ids[_special_token(model, "bos_token") or _special_token(model, "eos_token")])
    # llama.cpp drops a template's own opening token only when told to add one; transformers adds none to a chat.
    writer.add_add_bos_token(False)
    writer.add_chat_template(model.chat_template)


def _special_token(model: ModelSettings, key: str) -> str | None:
    token = model.tokenizer_config.get(key)
    return token["content"] if isinstance(token, dict) else token


def _index_tensors(folder: Path, config: dict[str, Any], name: str) -> dict[str, LocalTensor]:
    """Where each tensor is stored, by its GGUF name."""
    names = gguf.get_tensor_name_map(ARCHITECTURES[config["model_type"]], config["num_hidden_layers"])
    tensors = {}
    for file in list_weights(folder):
        for stored_name, tensor in SafetensorsLocal(file).tensors.items():
            if stored_name.endswith("rotary_emb.inv_freq"):  # derived from the settings
                continue
            if tensor.dtype not in STORED_TYPES:
                raise _refuse(name, f"weights of type {tensor.dtype}")
            gguf_name = names.get_name(stored_name, try_suffixes=(".weight", ".bias"))
            if not gguf_name:
                raise _refuse(name, f'the tensor "{stored_name}"')
            tensors[gguf_name] = tensor
    if "output.weight" not in tensors and not config.get("tie_word_embeddings"):
        raise KeyError("lm_head.weight")  # llama.cpp would silently use the embeddings in its place
    return tensors


def _write_tensors(writer: gguf.GGUFWriter, config: dict[str, Any], tensors: dict[str, LocalTensor]) -> None:
    types = {}
    for name, tensor in tensors.items():
        types[name] = Q8_0 if len(tensor.shape) == 2 and tensor.shape[1] % Q8_0_BLOCK == 0 else F32
        size = math.prod(gguf.quant_shape_to_byte_shape(tensor.shape, types[name]))
        writer.add_tensor_info(name, tensor.shape, np.dtype(np.float32), size, raw_dtype=types[name])
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_ti_data_to_file()
    for name, tensor in tqdm(tensors.items(), unit="tensor", leave=False, disable=None):
        stored = np.asarray(tensor.mmap_bytes()).reshape(*tensor.shape[:-1], -1)
        values = gguf.dequantize(stored, gguf.GGMLQuantizationType[tensor.dtype])
        if not np.isfinite(values).all():
            raise ValueError(f"{name} holds NaN or infinity, as after training that diverged")
        if config["model_type"] == "llama" and (".attn_q." in name or ".attn_k." in name):
            values = _interleave(values, config["num_attention_heads" if ".attn_q." in name else "num_key_value_heads"])
        writer.write_tensor_data(gguf.quantize(values, types[name]))


def _interleave(values: np.ndarray, heads: int) -> np.ndarray:
    """Reorder each head's rows: transformers rotates its two halves together, llama.cpp's Llama pairs."""
    return values.reshape(heads, 2, -1, *values.shape[1:]).swapaxes(1, 2).reshape(values.shape)

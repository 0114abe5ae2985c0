"""Download a SmolLM2 model from Hugging Face and write a truncated GGUF, without PyTorch.

The tests judge only the protocol. A prompt takes time for each layer, and a grammar for each token
of the vocabulary, so only the first of each are kept. The model's output is meaningless.

Usage: convert_to_gguf.py REPOSITORY_ID OUTPUT_PATH
"""

import json
import sys
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import gguf
import numpy as np
from huggingface_hub import hf_hub_download

FILE_NAMES = ("config.json", "tokenizer.json", "tokenizer_config.json", "model.safetensors")
ARCHITECTURE = gguf.MODEL_ARCH.LLAMA
LAYER_COUNT, VOCABULARY_SIZE = 1, 2048


def read_tensors(path: Path) -> Iterator[tuple[str, np.ndarray]]:
    """Yield each bfloat16 tensor of a safetensors file as float32. NumPy has no bfloat16."""
    content = memoryview(path.read_bytes())
    data_offset = 8 + int.from_bytes(content[:8], "little")
    header = json.loads(bytes(content[8:data_offset]))
    header.pop("__metadata__", None)
    for name, entry in header.items():
        if entry["dtype"] != "BF16":
            raise ValueError(f"Tensor {name} has dtype {entry['dtype']}, expected BF16.")
        start, end = entry["data_offsets"]
        high_bits = np.frombuffer(content[data_offset + start : data_offset + end], "<u2")
        yield name, (high_bits.astype("<u4") << 16).view("<f4").reshape(entry["shape"])


def add_hyperparameters(writer: gguf.GGUFWriter, config: dict[str, Any]) -> None:
    writer.add_block_count(LAYER_COUNT)
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(config["num_attention_heads"])
    writer.add_head_count_kv(config["num_key_value_heads"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    writer.add_rope_freq_base(config["rope_theta"])


def add_tokenizer(writer: gguf.GGUFWriter, directory: Path) -> None:
    tokenizer = json.loads((directory / "tokenizer.json").read_bytes())
    vocabulary = tokenizer["model"]["vocab"]
    control_tokens = {token["content"] for token in tokenizer["added_tokens"]}
    tokens = sorted(vocabulary, key=vocabulary.get)[:VOCABULARY_SIZE]
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    writer.add_token_list(tokens)
    writer.add_token_types(
        [gguf.TokenType.CONTROL if it in control_tokens else gguf.TokenType.NORMAL for it in tokens]
    )
    special = gguf.SpecialVocab(directory, load_merges=True)
    special.merges = [it for it in special.merges if vocabulary[it.replace(" ", "")] < len(tokens)]
    special.add_to_gguf(writer)


def add_tensors(writer: gguf.GGUFWriter, path: Path) -> None:
    name_map = gguf.get_tensor_name_map(ARCHITECTURE, LAYER_COUNT)
    for name, weights in read_tensors(path):
        gguf_name = name_map.get_name(name, try_suffixes=(".weight",))
        if gguf_name == "token_embd.weight":
            writer.add_tensor(gguf_name, weights[:VOCABULARY_SIZE])
        elif gguf_name:  # None for the layers beyond LAYER_COUNT
            writer.add_tensor(gguf_name, weights)


def convert_model(repository_id: str, output_path: str) -> None:
    writer = gguf.GGUFWriter(output_path, gguf.MODEL_ARCH_NAMES[ARCHITECTURE])
    with TemporaryDirectory() as directory_name:
        directory = Path(directory_name)
        for file_name in FILE_NAMES:
            hf_hub_download(repository_id, file_name, local_dir=directory)
        config = json.loads((directory / "config.json").read_bytes())
        add_hyperparameters(writer, config)
        add_tokenizer(writer, directory)
        add_tensors(writer, directory / "model.safetensors")
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


if __name__ == "__main__":
    convert_model(*sys.argv[1:])

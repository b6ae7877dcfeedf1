"""The model that a student starts from."""

import os
import shutil
from dataclasses import dataclass
from pathlib import Path

from ...errors import InputError, require_extra
from ...llm.local.weights import WEIGHTS_PATTERNS, download, list_weights, locate, read_json

_TOKENIZER_FILES = ["tokenizer*", "chat_template.jinja", "*_tokens*.json", "vocab.json", "merges.txt"]


@dataclass(frozen=True)
class Base:
    """A hub model or a folder. A hub model's weights are not downloaded until they are asked for."""

    source: Path | str
    folder: Path

    @property
    def context_tokens(self) -> int | None:
        return read_json(self.folder / "config.json").get("max_position_embeddings")

    def fetch_weights(self) -> Path:
        folder = download(self.source, WEIGHTS_PATTERNS) if isinstance(self.source, str) else self.folder
        list_weights(folder)
        return folder

    def copy_tokenizer(self, target: Path) -> None:
        """Byte for byte, so that the student and its base read a prompt alike."""
        for file in {file for pattern in _TOKENIZER_FILES for file in self.folder.glob(pattern) if file.is_file()}:
            shutil.copyfile(file, target / file.name)

    def find_serving_problem(self) -> str | None:
        """Why a student of this model could not be run as local/DIR."""
        from ...llm.local.gguf_convert import read_model

        try:
            read_model(self.folder, str(self.source))
        except InputError as problem:
            return str(problem).splitlines()[0]
        return None


def find_base(name: str) -> Base:
    os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"  # read on import. TRL would report every training
    require_extra(("torch", "transformers", "trl", "peft", "datasets", "gguf"), "train", "`saiten train`")
    try:
        source = locate(name, Path.cwd())
    except InputError as error:
        raise InputError(
            f"--model: {str(error).splitlines()[0]}\n"
            "Give a folder with safetensors weights, or a hub name such as HuggingFaceTB/SmolLM2-135M-Instruct."
        ) from None
    if isinstance(source, str):
        return Base(source, download(source, ["config.json", "generation_config.json", *_TOKENIZER_FILES]))
    if source.is_file():
        raise InputError(f"--model {name}: a GGUF file cannot be trained. Give the model's hub name or its folder.")
    return Base(source.resolve(), source)

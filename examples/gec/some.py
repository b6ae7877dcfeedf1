"""A judge in the manner of SOME: a score for each of the suite's three rubrics, with no reference.

SOME has three BERT models, each fine-tuned on people's ratings. This has a small language model and no training, so
only the order of its scores means anything. It needs torch and transformers, and downloads the model once.
"""

from difflib import SequenceMatcher

import numpy as np
import torch
from transformers import AutoModelForCausalLM, AutoTokenizer

NAME = "HuggingFaceTB/SmolLM2-135M-Instruct"
# Saiten imports this file once for the run's scoring, so the model stays loaded between sentences.
TOKENIZER = AutoTokenizer.from_pretrained(NAME)
MODEL = AutoModelForCausalLM.from_pretrained(NAME, dtype=torch.float32)


@torch.inference_mode()
def surprisals(sentence: str) -> np.ndarray:
    """The negative log-probability of each token."""
    ids = torch.tensor([TOKENIZER.eos_token_id, *TOKENIZER.encode(sentence)[:512]])
    logits = MODEL(ids[None]).logits[0]
    return torch.nn.functional.cross_entropy(logits[:-1], ids[1:], reduction="none").numpy()


def score(case: dict) -> dict[str, float]:
    correction = case["response"].strip()
    if not correction:
        return {"fluency": 1, "grammaticality": 1, "meaning": 1}
    surprise, overlap = surprisals(correction), SequenceMatcher(None, case["input"], correction).ratio()
    return {
        "fluency": float(np.interp(surprise.mean(), [3, 8], [4, 1])),
        "grammaticality": float(np.interp(surprise.max(), [7, 20], [4, 1])),  # an error is often one unlikely token
        "meaning": float(np.interp(overlap, [0.3, 0.8], [1, 4])),
    }

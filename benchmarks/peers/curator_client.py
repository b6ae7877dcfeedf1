"""Send a file's prompts through Curator on its default settings. Run it with the Python of Curator's environment.

python curator_client.py URL ITEMS.jsonl
"""

import json
import os
import sys
from pathlib import Path


def main() -> None:
    url, items = sys.argv[1], Path(sys.argv[2]).resolve()
    # Read at import. With these, Curator talks to `url` alone and writes only beside the items.
    os.environ.update(
        TELEMETRY_ENABLED="false",
        CURATOR_VIEWER="false",
        CURATOR_DISABLE_RICH_DISPLAY="1",
        LITELLM_LOCAL_MODEL_COST_MAP="True",
        LITELLM_LOCAL_ANTHROPIC_BETA_HEADERS="True",
        LITELLM_MODE="PRODUCTION",
        HF_HUB_OFFLINE="1",
        HF_HUB_DISABLE_TELEMETRY="1",
        OPENAI_API_KEY="dummy",
        HOME=str(items.parent),
    )
    import litellm.litellm_core_utils.default_encoding  # noqa: F401  (loads the bundled tokenizer, so none is fetched)
    from bespokelabs import curator

    prompts = [json.loads(line)["input"] for line in items.read_text(encoding="utf-8").splitlines()]
    curator.LLM(model_name="gpt-4o-mini", backend="openai", backend_params={"base_url": url})(prompts)


if __name__ == "__main__":
    main()

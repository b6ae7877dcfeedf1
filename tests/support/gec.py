"""What the tests of error correction share."""

from importlib.util import find_spec

import pytest

HAS_ERRANT = bool(find_spec("errant") and find_spec("en_core_web_sm"))
needs_errant = pytest.mark.skipif(not HAS_ERRANT, reason="needs the errant extra, and .ci/get-spacy-model")

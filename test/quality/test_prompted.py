"""The text-prompted interface, on CLIPSeg's real architecture with small random weights."""

import runpy
from pathlib import Path

import numpy as np
import pytest

from vif_saa import InputError, Segmenter

torch = pytest.importorskip("torch")
transformers = pytest.importorskip("transformers")
tokenizers = pytest.importorskip("tokenizers")

WORDS = ["a", "photo", "of", "sky", "car", "colour", "cone", "<start>", "<end>"]


@pytest.fixture(scope="module")
def clipseg(tmp_path_factory):
    folder = tmp_path_factory.mktemp("clipseg")
    vocabulary = {word: index for index, word in enumerate(WORDS)}
    tokenizer = tokenizers.Tokenizer(tokenizers.models.WordLevel(vocabulary, "a"))
    tokenizer.pre_tokenizer = tokenizers.pre_tokenizers.Whitespace()
    tokenizer.post_processor = tokenizers.processors.TemplateProcessing(
        "<start> $A <end>", special_tokens=[("<start>", 7), ("<end>", 8)]
    )
    tokenizer.save(str(folder / "tokenizer.json"))
    small = {"hidden_size": 16, "intermediate_size": 16, "num_hidden_layers": 2}
    small["num_attention_heads"] = 2
    config = transformers.CLIPSegConfig(
        text_config={**small, "vocab_size": 9, "bos_token_id": 7, "eos_token_id": 8},
        vision_config={**small, "image_size": 32, "patch_size": 16},
        projection_dim=8,
        reduce_dim=8,
        extract_layers=[0, 1],
        decoder_intermediate_size=16,
        attn_implementation="eager",
    )
    torch.manual_seed(0)
    model = transformers.CLIPSegForImageSegmentation(config).eval()
    script = runpy.run_path(str(Path(__file__).parents[2] / "training" / "export_clipseg.py"))
    script["export"](model, folder, "a test", side=48)
    return folder, model, tokenizer


def test_each_prompt_gets_the_logit_that_transformers_gives_it_alone(clipseg):
    folder, model, tokenizer = clipseg
    prompts = ["sky", "colour cone", "car"]
    segmenter = Segmenter.load(folder, prompts=prompts)
    image = np.random.default_rng(0).integers(256, size=(48, 48, 3), dtype=np.uint8)
    chances = segmenter.probabilities(image)
    assert segmenter.classes == ("background", *prompts)
    assert not np.allclose(chances[1], chances[3], atol=1e-3)
    for prompt, chance in zip(prompts, chances[1:], strict=True):
        ids = torch.tensor([tokenizer.encode(f"a photo of a {prompt}").ids])
        with torch.no_grad():
            expected = model(ids, torch.tensor(segmenter.card.tensor(image))).logits
        np.testing.assert_allclose(np.log(chance / chances[0]), expected.squeeze(), atol=1e-4)


def test_prompts_are_needed(clipseg):
    with pytest.raises(InputError, match="text-prompted"):
        Segmenter.load(clipseg[0])

"""Tiny random models and a small tokenizer, so that most tests need no download."""

import copy

import torch
from tokenizers import Tokenizer, decoders, models, pre_tokenizers, processors, trainers
from transformers import (
    AutoConfig,
    AutoModelForCausalLM,
    AutoModelForImageTextToText,
    PreTrainedTokenizerFast,
)

TEXTS = {
    "positive": ["a fine film", "warm and very funny", "great acting all round", "I loved it"],
    "negative": ["a dull mess", "far too long", "bad jokes and worse songs", "I hated it"],
}
CHAT_TEMPLATE = (
    "{{ bos_token or '' }}{% for m in messages %}<|turn|>{{ m.role }}\n{{ m.content }}<|end|>\n"
    "{% endfor %}{% if add_generation_prompt %}<|turn|>assistant\n{% endif %}"
)
_SMALL = {
    "hidden_size": 32,
    "intermediate_size": 64,
    "num_hidden_layers": 2,
    "num_attention_heads": 4,
    "num_key_value_heads": 2,
    "max_position_embeddings": 512,
}
_HEADS = _SMALL | {"head_dim": 8}
_EXPERTS = {"moe_intermediate_size": 16, "num_experts_per_tok": 2}
_LATENT = (
    _SMALL
    | _EXPERTS
    | {"num_key_value_heads": 4, "kv_lora_rank": 16, "q_lora_rank": 16, "v_head_dim": 8}
    | {"qk_rope_head_dim": 8, "qk_nope_head_dim": 8, "n_routed_experts": 4}
    | {"n_group": 1, "topk_group": 1, "first_k_dense_replace": 1}
)
_DELTA_NET = (
    _HEADS
    | {"layer_types": ["linear_attention", "full_attention"], "linear_num_key_heads": 2}
    | {"linear_num_value_heads": 4, "linear_key_head_dim": 8, "linear_value_head_dim": 8}
)
_MAMBA = {"mamba_n_heads": 4, "mamba_d_state": 8}
_WINDOWS = {"sliding_window": 12, "layer_types": ["sliding_attention", "full_attention"]}
_VISION = {"hidden_size": 16, "intermediate_size": 16}
# A model type -> the sizes of a tiny one. The table in docs/models.md names the same types.
ARCHITECTURES = {
    "gpt2": {"n_embd": 32, "n_layer": 2, "n_head": 4, "n_positions": 512},
    "llama": _SMALL,
    "llama4_text": _HEADS
    | {"intermediate_size_mlp": 64, "num_local_experts": 2, "no_rope_layer_interval": 2},
    "qwen3": _HEADS,
    "qwen3_moe": _HEADS | _EXPERTS | {"num_experts": 4},
    "gpt_neox": {k: v for k, v in _SMALL.items() if k != "num_key_value_heads"},
    "mistral": _SMALL | {"sliding_window": 12},
    "gemma2": _HEADS | {"sliding_window": 12, "attn_logit_softcapping": 0.5},
    "gemma3_text": _HEADS | _WINDOWS,
    "gemma4_text": _HEADS
    | _WINDOWS
    | {"vocab_size_per_layer_input": 400, "hidden_size_per_layer_input": 8, "global_head_dim": 16},
    "granite": _SMALL | {"logits_scaling": 4.0, "attention_multiplier": 0.3},
    "gpt_oss": _HEADS | {"sliding_window": 12, "num_local_experts": 2, "num_experts_per_tok": 1},
    "deepseek_v3": _LATENT,
    "glm4": _HEADS,
    "phi3": _SMALL,
    "olmo3": _SMALL | _WINDOWS,
    "mistral3": {
        "text_config": _HEADS | {"model_type": "mistral"},
        "vision_config": _VISION | {"num_hidden_layers": 2, "num_attention_heads": 2},
    },
    "qwen3_vl": {
        "text_config": _HEADS
        | {"rope_parameters": {"rope_type": "default", "mrope_section": [2, 1, 1]}},
        "vision_config": _VISION
        | {"depth": 2, "num_heads": 2, "out_hidden_size": 32, "deepstack_visual_indexes": []},
    },
    "qwen3_5_text": _DELTA_NET,
    "qwen3_next": _DELTA_NET | _EXPERTS | {"num_experts": 4, "shared_expert_intermediate_size": 16},
    "lfm2": _SMALL | {"layer_types": ["conv", "full_attention"]},
    "granitemoehybrid": _SMALL
    | _MAMBA
    | {
        "layer_types": ["mamba", "attention"],
        "num_local_experts": 2,
        "shared_intermediate_size": 16,
    },
    "nemotron_h": {k: v for k, v in _HEADS.items() if k != "num_hidden_layers"}
    | {"layers_block_type": ["mamba", "attention", "mlp"], "mamba_num_heads": 4}
    | {"mamba_head_dim": 16, "ssm_state_size": 8, "n_groups": 1},
    "falcon_h1": _SMALL | _MAMBA | {"mamba_d_ssm": 32},
    "mamba": {"hidden_size": 32, "num_hidden_layers": 2, "state_size": 4},
    "mamba2": {"hidden_size": 32, "num_hidden_layers": 2, "state_size": 4}
    | {"num_heads": 4, "head_dim": 16, "n_groups": 1},
    "deepseek_v32": _LATENT | {"index_head_dim": 16, "index_n_heads": 32, "index_topk": 16},
    "bloom": {"hidden_size": 32, "n_layer": 2, "n_head": 4},
}


def make_tokenizer(style="bytes", bos=False):
    """Byte-level as in GPT-2, or with a prefix space as in SentencePiece."""
    backend = Tokenizer(models.BPE())
    if style == "bytes":
        backend.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
        backend.decoder = decoders.ByteLevel()
        alphabet = pre_tokenizers.ByteLevel.alphabet()
    else:
        backend.pre_tokenizer = pre_tokenizers.Metaspace(prepend_scheme="first", split=False)
        backend.decoder = decoders.Metaspace(prepend_scheme="first")
        alphabet = [chr(code) for code in range(10, 127)]
    corpus = [f"Review: {t}\nSentiment: {c}\n\n" for c, texts in TEXTS.items() for t in texts]
    corpus += ["good bad", "Topic:-1 refund denied billing error billing question"] * 3
    trainer = trainers.BpeTrainer(
        vocab_size=400,
        special_tokens=["<|end|>", "<|turn|>", "<s>"],
        initial_alphabet=alphabet,
        max_token_length=10,
        show_progress=False,
    )
    backend.train_from_iterator(corpus, trainer)
    if bos:
        backend.post_processor = processors.TemplateProcessing(
            "<s> $A", special_tokens=[("<s>", 2)]
        )
    return PreTrainedTokenizerFast(
        tokenizer_object=backend,
        eos_token="<|end|>",
        bos_token="<s>" if bos else None,
        chat_template=CHAT_TEMPLATE,
    )


def make_network(architecture="llama", seed=0, **overrides):
    # Weights larger than usual, so that a wrong mask or position shows in the probabilities.
    keys = {"vocab_size": 400, "initializer_range": 0.2, "bos_token_id": 2, "eos_token_id": 0}
    sizes, auto_class = ARCHITECTURES.get(architecture, _SMALL), AutoModelForCausalLM
    keys["pad_token_id"] = None
    if "text_config" in sizes:
        keys, sizes = sizes, {"text_config": keys | sizes["text_config"]}
        auto_class = AutoModelForImageTextToText
    torch.manual_seed(seed)
    config = AutoConfig.for_model(architecture, **copy.deepcopy(keys | sizes | overrides))
    return auto_class.from_config(config).eval()


def save_model(folder, architecture="llama", **overrides):
    make_network(architecture, **overrides).save_pretrained(folder)
    make_tokenizer().save_pretrained(folder)
    return str(folder)

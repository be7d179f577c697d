"""Real transformers models with a few random weights, saved to a folder."""

SST2_MODEL = "distilbert/distilbert-base-uncased-finetuned-sst-2-english"
ZERO_SHOT_MODEL = "MoritzLaurer/deberta-v3-xsmall-zeroshot-v1.1-all-33"
NLI_LABELS = ("contradiction", "neutral", "entailment")
WORDS = "[PAD] [UNK] [CLS] [SEP] [MASK] the food was good bad not service slow and fine it is".split()  # noqa: SIM905
POSITIONS = 24


def save_tiny_model(folder, kind="bert", labels=("NEGATIVE", "POSITIVE"), head="ForSequenceClassification", **options):
    import torch
    import transformers

    sizes = {"hidden_size": 16, "num_hidden_layers": 2, "num_attention_heads": 2, "max_position_embeddings": POSITIONS}
    bart = {"decoder_layers": 1, "decoder_attention_heads": 2, "pad_token_id": 0, "eos_token_id": WORDS.index("[SEP]")}
    usual = {"intermediate_size": 32, "pad_token_id": 0}
    # Few buckets, so that even these short inputs reach the logarithmic ones.
    distances = {
        "relative_attention": True,
        "share_att_key": True,
        "pos_att_type": ["p2c", "c2p"],
        "position_buckets": 8,
    }
    deberta = usual | distances | {"norm_rel_ebd": "layer_norm", "pooler_hidden_size": 16}
    own = {"distilbert": {"hidden_dim": 32}, "gpt2": {}, "bart": bart, "deberta-v2": deberta}.get(kind, usual)
    config = transformers.AutoConfig.for_model(
        kind, vocab_size=len(WORDS), id2label=dict(enumerate(labels)), initializer_range=0.4, **sizes, **own, **options
    )
    torch.manual_seed(0)
    model = getattr(transformers, f"AutoModel{head}").from_config(config)
    # Biases start at zero, where a mistake in handling them would not show.
    for name, parameter in model.named_parameters():
        if name.endswith("bias"):
            torch.nn.init.normal_(parameter, std=0.2)
    model.save_pretrained(folder)
    fields = ["input_ids", "attention_mask", *(["token_type_ids"] if kind in ("bert", "albert") else [])]
    vocabulary = {word: index for index, word in enumerate(WORDS)}
    transformers.BertTokenizer(vocab=vocabulary, model_input_names=fields).save_pretrained(folder)
    return str(folder)

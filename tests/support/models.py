"""Write randomly initialised models that are small enough to train in a second."""

import string

import torch
import transformers
from tokenizers import Tokenizer, models, pre_tokenizers, processors, trainers

SMALL = {"hidden_size": 32, "num_hidden_layers": 2, "num_attention_heads": 4, "intermediate_size": 64}

_NOT_IN_BERT_BASE_CHINESE = "“”‘’—…⁹`腘癃"


def write_bert(folder, text, unused=99, model_class=transformers.BertForMaskedLM, words=(), **size):
    """Write a BERT that knows the characters of `text` and has `unused` free vocabulary entries.

    It has the same gaps as bert-base-chinese: it is cased, but has no capital letters and no typographic quotes.
    """
    characters = {char for char in text + string.punctuation if not char.isspace() and not char.isupper()}
    alphanumerics = string.ascii_lowercase + string.digits
    tokens = ["[PAD]"]
    tokens += [f"[unused{number}]" for number in range(1, unused + 1)]
    tokens += ["[UNK]", "[CLS]", "[SEP]", "[MASK]"]
    tokens += alphanumerics
    tokens += [f"##{char}" for char in alphanumerics]
    tokens += ["2020", "01", "150", "30"]
    tokens += [*words, *(f"##{char}" for char in "".join(words))]
    tokens += sorted(characters.difference(_NOT_IN_BERT_BASE_CHINESE))
    tokens += ["ⅱ", "α", "##×"]
    vocabulary = {token: token_id for token_id, token in enumerate(dict.fromkeys(tokens))}
    transformers.BertTokenizer(vocab=vocabulary, do_lower_case=False, model_max_length=512).save_pretrained(folder)

    torch.manual_seed(0)
    config = transformers.BertConfig(vocab_size=len(vocabulary), **SMALL | size)
    model_class(config).save_pretrained(folder)
    return folder


def write_other(folder, architecture, text, **options):
    """Write an XLM-R with a SentencePiece-like vocabulary, or another encoder with a byte-level one."""
    special_tokens = {
        "cls_token": "<s>",
        "pad_token": "<pad>",
        "sep_token": "</s>",
        "unk_token": "<unk>",
        "mask_token": "<mask>",
    }
    backend = Tokenizer(models.BPE(unk_token="<unk>"))
    if architecture == "xlm-roberta":
        backend.pre_tokenizer = pre_tokenizers.Metaspace()
    else:
        backend.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    trainer = trainers.BpeTrainer(vocab_size=900, special_tokens=list(special_tokens.values()), show_progress=False)
    backend.train_from_iterator([text], trainer)
    backend.post_processor = processors.TemplateProcessing("<s> $A </s>", special_tokens=[("<s>", 0), ("</s>", 2)])
    transformers.PreTrainedTokenizerFast(tokenizer_object=backend, **special_tokens).save_pretrained(folder)

    special_ids = {"pad_token_id": 1, "bos_token_id": 0, "eos_token_id": 2, "cls_token_id": 0, "sep_token_id": 2}
    torch.manual_seed(0)
    config = transformers.AutoConfig.for_model(
        architecture,
        vocab_size=backend.get_vocab_size(),
        max_position_embeddings=130,
        **SMALL,
        **special_ids,
        **options,
    )
    transformers.AutoModelForMaskedLM.from_config(config).save_pretrained(folder)
    return folder


def write_t5(folder):
    """Write a T5 that knows only ASCII, as t5-small knows no Chinese."""
    tokens = ["<pad>", "</s>", "<unk>", "▁", *string.printable.strip()]
    backend = Tokenizer(models.Unigram([(token, 0.0) for token in tokens], unk_id=2))
    backend.pre_tokenizer = pre_tokenizers.Metaspace()
    special_tokens = {"pad_token": "<pad>", "eos_token": "</s>", "unk_token": "<unk>"}
    transformers.PreTrainedTokenizerFast(tokenizer_object=backend, **special_tokens).save_pretrained(folder)

    config = transformers.T5Config(
        vocab_size=len(tokens), d_model=8, d_kv=4, d_ff=8, num_layers=1, num_heads=1, decoder_start_token_id=0
    )
    transformers.T5ForConditionalGeneration(config).save_pretrained(folder)
    return folder

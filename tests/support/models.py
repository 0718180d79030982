"""Randomly initialised models, small enough to train in a second."""

import string

import torch
import transformers
from tokenizers import Tokenizer, models, pre_tokenizers, processors, trainers

SMALL = {"hidden_size": 32, "num_hidden_layers": 2, "num_attention_heads": 4, "intermediate_size": 64}


def write_bert(folder, text, unused=99, model_class=transformers.BertForMaskedLM, **size):
    """With bert-base-chinese's gaps: cased, yet no capitals and no typographic quotes."""
    pieces = string.ascii_lowercase + string.digits
    characters = sorted({each for each in text + string.punctuation if not each.isspace() and not each.isupper()})
    entries = ["[PAD]", *(f"[unused{number}]" for number in range(1, unused + 1)), "[UNK]", "[CLS]", "[SEP]", "[MASK]"]
    entries += [*pieces, *(f"##{piece}" for piece in pieces), "2020", "01", "150", "30"]
    entries += [each for each in characters if each not in "“”‘’—…⁹`腘癃"]
    entries += ["ⅱ", "α", "##×"]
    vocabulary = {entry: index for index, entry in enumerate(dict.fromkeys(entries))}
    transformers.BertTokenizer(vocab=vocabulary, do_lower_case=False, model_max_length=512).save_pretrained(folder)
    torch.manual_seed(0)
    model_class(transformers.BertConfig(vocab_size=len(vocabulary), **SMALL | size)).save_pretrained(folder)
    return folder


def write_other(folder, architecture, text):
    """XLM-R with a SentencePiece-like vocabulary, or ModernBERT with a byte-level one."""
    special = ["<s>", "<pad>", "</s>", "<unk>", "<mask>"]
    backend = Tokenizer(models.BPE(unk_token="<unk>"))
    is_roberta = architecture == "xlm-roberta"
    backend.pre_tokenizer = (
        pre_tokenizers.Metaspace() if is_roberta else pre_tokenizers.ByteLevel(add_prefix_space=False)
    )
    backend.train_from_iterator(
        [text], trainers.BpeTrainer(vocab_size=900, special_tokens=special, show_progress=False)
    )
    backend.post_processor = processors.TemplateProcessing("<s> $A </s>", special_tokens=[("<s>", 0), ("</s>", 2)])
    names = dict(zip(("cls_token", "pad_token", "sep_token", "unk_token", "mask_token"), special, strict=True))
    transformers.PreTrainedTokenizerFast(tokenizer_object=backend, **names).save_pretrained(folder)
    ids = {"pad_token_id": 1, "bos_token_id": 0, "eos_token_id": 2, "cls_token_id": 0, "sep_token_id": 2}
    size = {"vocab_size": backend.get_vocab_size(), "max_position_embeddings": 130}
    torch.manual_seed(0)
    config = transformers.AutoConfig.for_model(architecture, **size, **SMALL, **ids)
    transformers.AutoModelForMaskedLM.from_config(config).save_pretrained(folder)
    return folder


def write_t5(folder):
    """It knows ASCII alone, as t5-small knows no Chinese."""
    entries = ["<pad>", "</s>", "<unk>", "▁", *string.printable.strip()]
    backend = Tokenizer(models.Unigram([(entry, 0.0) for entry in entries], unk_id=2))
    backend.pre_tokenizer = pre_tokenizers.Metaspace()
    names = {"pad_token": "<pad>", "eos_token": "</s>", "unk_token": "<unk>"}
    transformers.PreTrainedTokenizerFast(tokenizer_object=backend, **names).save_pretrained(folder)
    size = {"d_model": 8, "d_kv": 4, "d_ff": 8, "num_layers": 1, "num_heads": 1, "vocab_size": len(entries)}
    transformers.T5ForConditionalGeneration(transformers.T5Config(decoder_start_token_id=0, **size)).save_pretrained(
        folder
    )
    return folder

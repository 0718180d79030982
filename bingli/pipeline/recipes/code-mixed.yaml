# A study of Chinese-English discharge summaries: a dictionary against English, Chinese and multilingual BERT.
# Its data is not public, so give your own. Paths are relative to this file, or to --data when it is run by name.
format_version: 1
title: De-identification of code-mixed notes
labels:
  train: train.jsonl
  dev: dev.jsonl
  within: [test.jsonl]
seeds: 5
coarse: i2b2                        # the label map from fine to coarse types
analyse: M-BERT
models:
  - {name: Dictionary, model: dictionary}
  - {name: EN-BERT, model: google-bert/bert-base-cased}
  - {name: CH-BERT, model: google-bert/bert-base-chinese}
  - {name: M-BERT, model: google-bert/bert-base-multilingual-cased}

# The settings of Liu, Li and Zhu (2023), section 3. They are meant for a billion tokens and a GPU.
# Paths are relative to this file. Any flag of a stage is a key in its section: see `bingli pretrain --help`.
format_version: 1

notes: [notes]                  # files, folders or globs of raw notes

labels:                         # annotated JSON Lines; remove this section to stop after pretraining
  train: labels/train.jsonl
  dev: labels/dev.jsonl
  within: [labels/test.jsonl]   # test sets from the same hospital
  cross: []                     # test sets from other hospitals

model: google-bert/bert-base-chinese
seed: 0

word2vec:
  dimensions: 100
  window: 15
  epochs: 5
  learning_rate: 1.0e-3         # too low for a small corpus: remove it to use the default

tokenize:
  max_length: 512

pretrain:
  batch_size: 384
  epochs: 20
  learning_rate: 1.0e-4
  warmup_share: 0.2
  mask_rate: 0.15

finetune:
  epochs: 100
  batch_size: 32
  learning_rate: 2.0e-5

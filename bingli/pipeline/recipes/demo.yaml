# The recipe of `bingli demo`, which first writes the files under data/.
format_version: 1
title: bingli demo
remark: >-
  These three hospitals are synthetic, filled in from templates. Synthetic scores do not predict real ones:
  they show only that every stage works on this machine.

notes: [data/lakeside-export.csv]

labels:
  train: data/lakeside-train.jsonl
  dev: data/lakeside-dev.jsonl
  within: [data/lakeside-test.jsonl]
  cross: [data/hillside.jsonl, data/harbour.jsonl]

layers: 2
seeds: 2

pretrain:
  batch_size: 2
  max_steps: 70
  learning_rate: 3.0e-4
  eval_every: 14

finetune:
  epochs: 2
  learning_rate: 2.0e-4
  head_learning_rate: 3.0e-3

benchmark:
  models:
    - {model: bilstm, name: BiLSTM, finetune: {epochs: 8}}
    - {model: bilstm, name: BiLSTM + Word2Vec, finetune: {epochs: 8, vectors: $word2vec}}

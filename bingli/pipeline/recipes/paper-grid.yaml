# Liu, Li and Zhu (2023) from end to end: your notes, through Word2Vec and pretraining, to their grid on HwaMei-Privacy.
# It is meant for GPUs. Paths are relative to this file. If you lack MC-BERT, remove its line.
format_version: 1
title: Within- and cross-hospital de-identification on HwaMei-Privacy

notes: [notes]                  # files, folders or globs of raw notes

labels:
  train: labels/privacy-train-deid.json
  dev: labels/privacy-dev-deid.json
  within: [labels/privacy-test-deid.json]
  cross: [labels/privacy-shaoyang-v1-deid.json, labels/privacy-ccks2017-v1.json]

model: hfl/chinese-bert-wwm
allow_pickle: false             # that model's weights are a pickle: set this to true if you trust your copy
seeds: 5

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

finetune:                       # for the three BERT models
  label_map: liu
  epochs: 100
  batch_size: 32
  learning_rate: 2.0e-5
  head_dropout: 0.5

benchmark:
  method_heads: [plain]
  keep_taggers: false
  models:                       # $base, $adapted and $word2vec stand for this run's own models
    - {name: BERT-wwm, model: $base, heads: &heads [plain, bilstm, crf]}
    - name: HM-BERT
      model: $adapted
      heads: *heads
      methods: [substitution, smoothing, average-25, average-50, average-75, dropout-0.25, dropout-0.75, l2-0.05, l2-0.1]
    - {name: MC-BERT, model: ./mc-bert, heads: *heads}
    - name: CNN
      model: cnn
      heads: [plain, crf]
      methods: [substitution, average-25, average-50, average-75, dropout-0.25, dropout-0.75, l2-0.05, l2-0.1]
      finetune: &scratch {epochs: 100, batch_size: 32, learning_rate: 1.0e-3, dropout: 0.5}
    - name: CNN + Word2Vec
      model: cnn
      finetune: &vectors {epochs: 100, batch_size: 32, learning_rate: 1.0e-3, dropout: 0.5, vectors: $word2vec}
    - {name: BiLSTM, model: bilstm, heads: [plain, crf], finetune: *scratch}
    - {name: BiLSTM + Word2Vec, model: bilstm, against: BiLSTM, finetune: *vectors}

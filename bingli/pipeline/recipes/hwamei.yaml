# The whole grid of Liu, Li and Zhu (2023) on HwaMei-Privacy: Tables 1, 3, 4, 6 and 7, and Figure 2. It is meant for GPUs.
# Paths are relative to this file, or to --data when it is run by name. A missing model is reported as failed.
format_version: 1
title: Within- and cross-hospital de-identification on HwaMei-Privacy
labels:
  train: privacy-train-deid.json
  dev: privacy-dev-deid.json
  within: [privacy-test-deid.json]
  cross: [privacy-shaoyang-v1-deid.json, privacy-ccks2017-v1.json]
seeds: 5
method_heads: [plain]
analyse: HM-BERT
finetune:
  label_map: liu
  epochs: 100
  batch_size: 32
  weight_decay: 0.01
models:
  - name: CNN
    model: cnn
    heads: [plain, crf]
    methods: [substitution, average-25, average-50, average-75, dropout-0.25, dropout-0.75, l2-0.05, l2-0.1]
    finetune: &scratch {learning_rate: 1.0e-3, dropout: 0.5}
  - name: CNN + Word2Vec
    model: cnn
    finetune: &vectors {learning_rate: 1.0e-3, dropout: 0.5, vectors: hm-word2vec}   # the --out of `bingli word2vec`
  - {name: BiLSTM, model: bilstm, heads: [plain, crf], finetune: *scratch}
  - {name: BiLSTM + Word2Vec, model: bilstm, finetune: *vectors}
  - name: BERT-wwm
    model: hfl/chinese-bert-wwm       # its weights are a pickle: pass --allow-pickle
    heads: &heads [plain, bilstm, crf]
    finetune: &encoder {learning_rate: 2.0e-5, head_dropout: 0.5}
  - {name: MC-BERT, model: ./mc-bert, heads: *heads, finetune: *encoder}
  - name: HM-BERT
    model: ./hm-bert                  # the --out of `bingli pretrain`, or any BERT folder
    heads: *heads
    methods: [substitution, smoothing, average-25, average-50, average-75, dropout-0.25, dropout-0.75, l2-0.05, l2-0.1]
    finetune: *encoder

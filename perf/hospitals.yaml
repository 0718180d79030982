# The benchmark behind docs/results.md. Run it with --data, in a folder that has hospitals/, vectors/ and adapted/.
format_version: 1
title: Three fictitious hospitals
remark: >-
  These notes are model-written and model-labelled, and denser in PHI than real ones. The scores do not predict real
  ones and are not comparable with published figures.
labels:
  train: hospitals/east-train.jsonl
  dev: hospitals/east-dev.jsonl
  within: [hospitals/east-test.jsonl]
  cross: [hospitals/south.jsonl, hospitals/island.jsonl]
method_heads: [plain]
keep_taggers: false
models:
  - {name: CNN, model: cnn, heads: [plain, crf], methods: [average-25, average-50, average-75]}
  - {name: CNN + Word2Vec, model: cnn, finetune: {vectors: vectors}}
  - {name: BiLSTM, model: bilstm, heads: [plain, crf]}
  - {name: BiLSTM + Word2Vec, model: bilstm, finetune: {vectors: vectors}}
  - dictionary
  - name: Base BERT
    model: google-bert/bert-base-chinese
    seeds: 3
    finetune: &encoder {layers: 2, epochs: 3, learning_rate: 2.0e-4, head_learning_rate: 3.0e-3}
  - name: Adapted BERT
    model: ./adapted
    seeds: 3
    methods: [substitution, smoothing, average-50, dropout-0.5, l2-0.1]
    finetune: *encoder

# A study of BiLSTMs and BERT on i2b2 2014: its ten BiLSTM-CRF settings (Table 2), and BERT after 1, 5 and 10 epochs
# (Table 3). It is meant for GPUs. Paths are relative to this file, or to --data when it is run by name.
format_version: 1
title: BiLSTMs and BERT on i2b2 2014
remark: >-
  The study trained its BiLSTMs on CoNLL-2003 and reported their token accuracy, which is "Tokens" under "Other scores".
  Here all models are trained on the same files.
labels:                             # folders of XML files; the study split them 50:15:35
  train: train
  dev: dev
  within: [test]
seeds: 1
analyse: BERT, 10 epochs
models:
  - {name: "BERT, 1 epoch", model: google-bert/bert-base-cased, finetune: {epochs: 1}}
  # Its weights are a pickle: pass --allow-pickle.
  - {name: "BioBERT, 5 epochs", model: dmis-lab/biobert-v1.1, finetune: {epochs: 5}}
  - {name: "BERT, 10 epochs", model: google-bert/bert-base-cased, finetune: {epochs: 10}}
  - name: BiLSTM 1
    model: word-bilstm
    finetune: {optimizer: sgd, learning_rate: 0.0087, dropout: 0.4, epochs: 100, max_grad_norm: 5.5,
      char_embedding_size: 25, char_hidden_size: 27}
  - name: BiLSTM 2
    model: word-bilstm
    finetune: {optimizer: adadelta, learning_rate: 0.0006, dropout: 0.3, epochs: 125, max_grad_norm: 4.5,
      char_embedding_size: 21, char_hidden_size: 21}
  - name: BiLSTM 3
    model: word-bilstm
    finetune: {optimizer: adadelta, learning_rate: 0.0013, dropout: 0.4, epochs: 150, max_grad_norm: 5.0,
      char_embedding_size: 27, char_hidden_size: 28}
  - name: BiLSTM 4
    model: word-bilstm
    finetune: {optimizer: adadelta, learning_rate: 0.0079, dropout: 0.5, epochs: 125, max_grad_norm: 5.5,
      char_embedding_size: 24, char_hidden_size: 23}
  - name: BiLSTM 5
    model: word-bilstm
    finetune: {optimizer: adam, learning_rate: 0.006, dropout: 0.3, epochs: 125, max_grad_norm: 4.0,
      char_embedding_size: 30, char_hidden_size: 24}
  - name: BiLSTM 6
    model: word-bilstm
    finetune: {optimizer: adam, learning_rate: 0.0021, dropout: 0.7, epochs: 175, max_grad_norm: 6.0,
      char_embedding_size: 27, char_hidden_size: 20}
  - name: BiLSTM 7
    model: word-bilstm
    finetune: {optimizer: adadelta, learning_rate: 0.0026, dropout: 0.4, epochs: 125, max_grad_norm: 4.0,
      char_embedding_size: 28, char_hidden_size: 25}
  - name: BiLSTM 8
    model: word-bilstm
    finetune: {optimizer: adam, learning_rate: 0.0075, dropout: 0.6, epochs: 150, max_grad_norm: 5.5,
      char_embedding_size: 20, char_hidden_size: 20}
  - name: BiLSTM 9
    model: word-bilstm
    finetune: {optimizer: sgd, learning_rate: 0.0043, dropout: 0.6, epochs: 175, max_grad_norm: 5.0,
      char_embedding_size: 23, char_hidden_size: 20}
  - name: BiLSTM 10
    model: word-bilstm
    finetune: {optimizer: sgd, learning_rate: 0.0021, dropout: 0.7, epochs: 100, max_grad_norm: 5.0,
      char_embedding_size: 23, char_hidden_size: 29}

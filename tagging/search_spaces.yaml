# The built-in values of `bingli search --space`.
# A list is a set of choices. {low, high} is a range, optionally with `step` or `log: true`.
# With `times_default: true`, the range is a multiple of the value that the setting would have without the search.
default:
  learning_rate: {low: 0.2, high: 5, log: true, times_default: true}
  dropout: [0.0, 0.1, 0.3, 0.5]
  weight_decay: [0.0, 0.01, 0.1]
  batch_size: [2, 4, 8, 16, 32]
# For word-bilstm: the six hyperparameters of the BiLSTM study on i2b2 2014, without that study's learning rate of 0.
i2b2:
  optimizer: [sgd, adam, adadelta]
  learning_rate: {low: 0.0001, high: 0.0099, step: 0.0001}
  dropout: [0.3, 0.4, 0.5, 0.6, 0.7]
  max_grad_norm: [4.0, 4.5, 5.0, 5.5, 6.0]
  char_embedding_size: {low: 20, high: 30}
  char_hidden_size: {low: 20, high: 30}

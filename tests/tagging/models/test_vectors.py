"""Initialising a from-scratch model's embeddings with --vectors."""

import pytest
import torch

import bingli


@pytest.fixture
def finetune_cnn(cli, tmp_path, labelled):
    train, dev = labelled
    command = ("finetune", "--train", train, "--dev", dev, "--model", "cnn", "--epochs", 1, "--out", tmp_path / "out")
    return lambda *flags: cli(*command, *flags)


def trained_embeddings(tmp_path):
    return bingli.Tagger.load(tmp_path / "out").model.lookup


def test_a_word2vec_folder_sets_the_size_and_its_pickle_is_refused(tmp_path, finetune_cnn, corpus_folder):
    settings = bingli.Word2VecSettings(dimensions=8, epochs=1)
    vectors = bingli.train_word2vec(corpus_folder, tmp_path / "vectors", settings)
    assert finetune_cnn("--vectors", vectors / "vectors.kv").refused("pickle")
    assert finetune_cnn("--vectors", vectors).code == 0
    assert trained_embeddings(tmp_path).weight.shape[1] == 8


def test_an_encoder_adds_its_whole_characters_at_the_requested_size(tmp_path, finetune_cnn, bert):
    assert finetune_cnn("--vectors", bert, "--embedding-size", 6).code == 0
    embeddings = trained_embeddings(tmp_path)
    assert embeddings.weight.shape[1] == 6
    assert "病" in embeddings.entries
    assert "##a" not in embeddings.entries


def test_a_text_file_initialises_the_embeddings(tmp_path, finetune_cnn):
    vectors = tmp_path / "vectors.txt"
    equal_vectors = "".join(f"{character} 1 2\r\n" for character in "患者无发热。，血压正常继续治疗")
    vectors.write_text(equal_vectors + "鑫 -3 1\n")
    assert finetune_cnn("--vectors", vectors, "--learning-rate", 1e-9).code == 0
    embeddings = trained_embeddings(tmp_path)
    first, equal, opposite = embeddings.weight[embeddings.to_ids("患者鑫")].detach()
    assert torch.allclose(first, equal, atol=1e-5)
    assert first @ opposite < 0


def test_vectors_in_another_language_are_refused(tmp_path, finetune_cnn):
    vectors = tmp_path / "vectors.txt"
    vectors.write_text("fever 1 2\n")
    assert finetune_cnn("--vectors", vectors).refused("0% of the training")


@pytest.mark.parametrize("position", [0, 9, 18])
def test_a_key_that_is_cut_inside_a_character_is_skipped(tmp_path, finetune_cnn, position):
    lines = [f"{character} 1 2\n".encode() for character in "患者无发热。，血压正常继续治疗鑫"]
    lines.insert(position, "淼".encode()[:2] + b" 3 4\n")
    (tmp_path / "vectors.txt").write_bytes(b"".join(lines))
    result = finetune_cnn("--vectors", tmp_path / "vectors.txt")
    assert result.code == 0, result.err
    assert "鑫" in trained_embeddings(tmp_path).entries

"""Load Hugging Face encoders, and run them on packed batches with fast CPU and GPU kernels."""

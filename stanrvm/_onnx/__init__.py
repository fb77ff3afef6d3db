"""The encoder, the kernels and the basis as operations of an ONNX graph."""

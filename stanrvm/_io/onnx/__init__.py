"""A predictor as an ONNX graph."""

"""A detector on the line: its threshold, its saved file, prediction and ONNX."""

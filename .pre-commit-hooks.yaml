- id: onnxdoctor-check
  name: onnxdoctor check
  description: Find every fault in ONNX models, without running them.
  entry: onnxdoctor check --force-exclude --tracked
  language: python
  files: (?i)\.onnx(txt)?$
  # onnxdoctor has workers of its own, and one run gives one summary.
  require_serial: true
  minimum_pre_commit_version: "3.0.0"

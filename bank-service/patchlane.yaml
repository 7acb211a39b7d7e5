runner: go
env:
  CGO_ENABLED: "0"
protected:
  - data/**
  - replay/**
  - cmd/replay/**
replay:
  build: [go, build, -ldflags=-w, -o, /scratch/service/bank, ./cmd/bank]
  serve: [/scratch/service/bank, -listen, "127.0.0.1:8080"]
  driver_build: [go, build, -ldflags=-w, -o, /scratch/driver/replay, ./cmd/replay]
  drive: [/scratch/driver/replay, -url, "http://127.0.0.1:8080", -traffic, replay/traffic]

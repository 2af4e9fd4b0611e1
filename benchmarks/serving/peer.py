"""A plain FastAPI server around roberta-base-openai-detector: `python -m benchmarks.serving.peer PORT PRECISION`."""

import sys
import threading

import uvicorn
from fastapi import FastAPI

from benchmarks.detection.speed import peer

api, detector, one_at_a_time = FastAPI(), peer(sys.argv[2], batch=1), threading.Lock()


@api.post("/v1/detect")
def detect(body: dict[str, list[str]]):
    with one_at_a_time:
        return {"results": detector(body["texts"])}


uvicorn.run(api, host="127.0.0.1", port=int(sys.argv[1]), log_level="error")

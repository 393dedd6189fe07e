"""A plain FastAPI app that calls ONNX Runtime for each request: stock_server.py RUN PORT."""

import sys

import uvicorn
from fastapi import FastAPI
from pydantic import BaseModel
from stock_names import predictor

app, predict = FastAPI(), predictor(sys.argv[1], threads=1)  # the best for requests this small


class Body(BaseModel):
    inputs: list[str]


@app.post("/predict")
async def answer(body: Body):  # async, since a thread for each request is slower here
    return {"results": predict(body.inputs)}


uvicorn.run(app, port=int(sys.argv[2]), access_log=False, log_level="error")

# Serves one model, without torch. See docs/shipping.md.
FROM python:3.14-slim

COPY requirements-predict.txt .
RUN pip install --no-cache-dir --no-compile -r requirements-predict.txt
RUN --mount=target=/source pip install --no-cache-dir --no-deps /source

USER nobody
EXPOSE 8000
CMD ["seqkit", "serve", "--model", "/model.seqkit", "--host", "0.0.0.0"]

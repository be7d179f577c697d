FROM python:3.11-slim

# A build cannot see the GPU that a container will have. For CUDA, give https://pypi.org/simple.
ARG TORCH_INDEX=https://download.pytorch.org/whl/cpu

WORKDIR /app
COPY constraints.txt .
RUN pip install --no-cache-dir --constraint constraints.txt --no-deps --index-url "$TORCH_INDEX" torch
COPY . .
RUN pip install --no-cache-dir --constraint constraints.txt ".[models,hub,postgres,redis,s3]" \
    && useradd --create-home seal \
    && install -d -o seal /data

USER seal
WORKDIR /data
ENV SEAL_HOME=/data HF_HOME=/data/huggingface
VOLUME /data
EXPOSE 8000
ENTRYPOINT ["seal"]
CMD ["serve", "--host", "0.0.0.0"]

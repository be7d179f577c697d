FROM python:3.11-slim

WORKDIR /app
COPY . .
RUN pip install --no-cache-dir --constraint constraints.txt ".[models,hub,postgres,s3]" \
    && useradd --create-home seal \
    && install -d -o seal /data

USER seal
WORKDIR /data
ENV SEAL_HOME=/data HF_HOME=/data/huggingface
VOLUME /data
EXPOSE 8000
ENTRYPOINT ["seal"]
CMD ["serve", "--host", "0.0.0.0"]

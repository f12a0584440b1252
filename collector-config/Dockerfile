# From the repository's root: docker build -f collector-config/Dockerfile -t agentotel .
FROM python:3.11-slim
COPY . /source
RUN pip install --no-cache-dir --constraint /source/constraints.txt /source

USER 65534:65534
# Beyond loopback it starts only with TLS and a token, or with AGENTOTEL_COLLECT_INSECURE=true.
ENV AGENTOTEL_COLLECT_HTTP=0.0.0.0:4318 AGENTOTEL_COLLECT_GRPC=0.0.0.0:4317 PYTHONUNBUFFERED=1
EXPOSE 4317 4318
ENTRYPOINT ["agentotel", "collect"]

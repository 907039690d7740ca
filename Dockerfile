# This file has not been built or tested: the project's CI has no Docker.
FROM golang:1.26 AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
RUN CGO_ENABLED=0 go build -o /aksle ./cmd/aksle

FROM debian:stable-slim
RUN apt-get update && apt-get install --yes --no-install-recommends ca-certificates && rm -rf /var/lib/apt/lists/* \
    && install -d -m 700 -o 65532 -g 65532 /data
COPY --from=build /aksle /usr/local/bin/aksle
USER 65532:65532
ENV AKSLE_DATA_DIR=/data
VOLUME /data
# The server listens on loopback, with a port for each cluster, so run it with --network host.
ENTRYPOINT ["aksle"]
CMD ["serve"]

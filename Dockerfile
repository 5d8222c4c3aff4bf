# docs/operating.md says how to run this image.
FROM --platform=$BUILDPLATFORM golang:1.26 AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
ARG TARGETOS TARGETARCH VERSION
RUN CGO_ENABLED=0 GOOS=$TARGETOS GOARCH=$TARGETARCH \
    go build -trimpath -pgo=cmd/tickd/tickd.pgo -ldflags "-s -w -X main.version=$VERSION" -o /out/tickd ./cmd/tickd \
    && mkdir -p /out/state/tickd

FROM scratch
COPY --from=build /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/
COPY --from=build --chown=65532:65532 /out/state/ /var/lib/
COPY --from=build /out/tickd /usr/bin/tickd
COPY deploy/container.toml /etc/tickd/config.toml
ENV PATH=/usr/bin
USER 65532:65532
WORKDIR /var/lib/tickd
EXPOSE 8080 8081
ENTRYPOINT ["tickd"]
CMD ["run", "--config", "/etc/tickd/config.toml"]

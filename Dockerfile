FROM --platform=$BUILDPLATFORM golang:1.26 AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
ARG TARGETOS TARGETARCH VERSION=devel
RUN CGO_ENABLED=0 GOOS=$TARGETOS GOARCH=$TARGETARCH \
    go build -trimpath -ldflags "-s -w -X main.version=$VERSION" -o /out/recado ./cmd/recado \
 && mkdir /out/data

# Root certificates and a user, and no shell.
FROM gcr.io/distroless/static-debian12:nonroot
COPY --from=build /out/recado /usr/local/bin/recado
COPY --from=build --chown=65532:65532 /out/data /data
USER 65532:65532
WORKDIR /data
VOLUME /data
ENV RECADO_LISTEN=:8080
EXPOSE 8080
ENTRYPOINT ["/usr/local/bin/recado"]
CMD ["serve"]

FROM golang:1.26-bookworm AS build
WORKDIR /src
COPY . .
RUN make build

# Sandboxes see this image's toolchains, so add the ones that your targets need.
FROM golang:1.26-bookworm
RUN apt-get update && apt-get install -y --no-install-recommends bubblewrap && rm -rf /var/lib/apt/lists/* \
    && useradd --create-home --uid 10001 patchlane && install -d -o patchlane -m 700 /data
COPY --from=build /src/bin/patchlane /usr/local/bin/patchlane
USER patchlane
ENV PATCHLANE_DATA=/data
VOLUME /data
EXPOSE 8080
ENTRYPOINT ["patchlane"]
CMD ["serve", "--config", "/etc/patchlane/server.yaml"]

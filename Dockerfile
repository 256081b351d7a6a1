FROM debian:12-slim AS build
WORKDIR /penstock
COPY scripts/setup scripts/
RUN scripts/setup run
COPY . .
RUN scripts/build optimised package

FROM debian:12-slim
COPY --from=build /penstock/build/penstock_*.deb /tmp/
RUN useradd --uid 8085 penstock \
    && apt-get update \
    && apt-get install -y --no-install-recommends curl /tmp/penstock_*.deb \
    && rm -rf /tmp/penstock_*.deb /var/lib/apt/lists/* \
    && install -d -m 700 -o penstock -g penstock /var/lib/penstock
COPY packaging/docker/penstock.yaml /etc/penstock/
USER 8085:8085
VOLUME /var/lib/penstock
EXPOSE 8085
ENTRYPOINT ["penstock"]
CMD ["serve", "--config", "/etc/penstock/penstock.yaml"]

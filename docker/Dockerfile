# From the root of the checkout: docker build -f docker/Dockerfile -t klamm .

FROM rust:1-bookworm AS programs
RUN apt-get update && apt-get install --yes --no-install-recommends bash-static busybox-static
WORKDIR /src
COPY . .
RUN cargo rustc --locked --release -p klamm --bin klamm -- -C target-feature=+crt-static \
    && mkdir /programs \
    && cp target/release/klamm /bin/bash-static /bin/busybox /programs/

# Testcontainers replaces the command with sh, which waits for a bash script that calls /etc/kafka/docker/run.
# So the image has bash, and no entrypoint.
FROM scratch
COPY --from=programs /programs/ /bin/
COPY docker/nc /bin/
COPY docker/run docker/health /etc/kafka/docker/
COPY docker/bin/ /opt/kafka/bin/
RUN ["/bin/busybox", "--install", "-s", "/bin"]
# sh is bash too, since BusyBox's own would prefer its built-in nc to the one with -z.
RUN ln -s bash-static /bin/bash \
    && ln -sf bash-static /bin/sh \
    && for tool in /opt/kafka/bin/*.sh; do ln -s "$tool" "${tool%.sh}"; done \
    && echo 'klamm:x:1000:1000::/var/lib/kafka:/bin/sh' > /etc/passwd \
    && mkdir -p /tmp /usr /var/lib/kafka/data /mnt/shared/config \
    && ln -s /bin /usr/bin \
    && chmod 1777 /tmp \
    && chown -R 1000:1000 /var/lib/kafka

# log.dir gives way to log.dirs, wherever that is set.
ENV PATH=/bin:/opt/kafka/bin KAFKA_LOG_DIR=/var/lib/kafka/data
USER 1000:1000
WORKDIR /var/lib/kafka
VOLUME /var/lib/kafka/data
EXPOSE 9092 9404
HEALTHCHECK --interval=2s --timeout=2s --start-period=60s CMD ["/etc/kafka/docker/health"]
CMD ["/etc/kafka/docker/run"]

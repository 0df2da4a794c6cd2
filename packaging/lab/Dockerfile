# Built by `make image`, which imports the base from debootstrap: nothing comes from a registry.
ARG BASE
FROM $BASE
COPY ucentral-agent_*.deb /tmp/
RUN dpkg -i /tmp/ucentral-agent_*.deb && rm /tmp/ucentral-agent_*.deb
COPY ucentral-lab ucentral-fabric /usr/bin/
COPY entrypoint /usr/bin/run-fabric
COPY prometheus.yml alerts.yml /etc/prometheus/
CMD ["run-fabric"]

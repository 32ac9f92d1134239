# From the repository's root: docker build --file deploy/Dockerfile --tag priorwatch .
FROM python:3.11-slim AS build
WORKDIR /src
COPY pyproject.toml requirements.lock README.md ./
COPY monitor monitor
# The drivers for sources other than files and HTTP. Add spark if you need it.
ARG EXTRAS=xlsx,sql,postgres,s3
RUN python -m venv /opt/priorwatch \
    && /opt/priorwatch/bin/pip install --no-cache-dir --constraint requirements.lock ".[$EXTRAS]"

FROM python:3.11-slim
RUN useradd --uid 10763 --user-group --no-create-home --shell /usr/sbin/nologin priorwatch \
    && install --directory --owner priorwatch --group priorwatch /var/lib/priorwatch
COPY --from=build /opt/priorwatch /opt/priorwatch
ENV PATH=/opt/priorwatch/bin:$PATH
# By number, so that Kubernetes can tell that it is not root.
USER 10763:10763
WORKDIR /var/lib/priorwatch
VOLUME /var/lib/priorwatch
EXPOSE 10763
ENTRYPOINT ["priorwatch"]
CMD ["run", "--config", "/etc/priorwatch/priorwatch.yaml", "--listen", "0.0.0.0:10763"]

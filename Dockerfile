# The worker of docker-compose.yml: Saiten, with every library at the version in requirements.lock.
FROM python:3.11.13-slim-bookworm

# git reads each run's commit, and checks out the one that `saiten trigger --commit` names.
RUN apt-get update \
    && apt-get install --yes --no-install-recommends git openssh-client libgomp1 \
    && rm -rf /var/lib/apt/lists/* \
    && git config --system --add safe.directory /project

ARG EXTRAS=s3,gcp
COPY . /opt/saiten
RUN pip install --no-cache-dir --constraint /opt/saiten/requirements.lock "/opt/saiten[${EXTRAS}]"

# The home is open to any user id, so that a container can run as the owner of the project that it mounts.
RUN useradd --uid 1000 --create-home saiten \
    && chmod 1777 /home/saiten \
    && install --directory --owner saiten /project
ENV HOME=/home/saiten \
    PYTHONUNBUFFERED=1 \
    DO_NOT_TRACK=1 \
    PREFECT_SERVER_ANALYTICS_ENABLED=false
USER 1000
WORKDIR /project
CMD ["saiten", "--help"]

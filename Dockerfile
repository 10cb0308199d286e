# chainrule for a machine that lacks the sandbox. docs/sandbox.md has the command that runs it.
FROM python:3.11-slim-bookworm

RUN apt-get update \
    && apt-get install -y --no-install-recommends libseccomp2 util-linux \
    && rm -rf /var/lib/apt/lists/*

# /private keeps the course from students' code, which may run as another user and without Landlock.
RUN mkdir -m 700 /private
COPY . /private/checkout
RUN pip install --no-cache-dir /private/checkout \
    && install -m 755 /private/checkout/docker-entrypoint.sh /usr/local/bin/ \
    && rm -rf /private/checkout
# The package holds the solutions, and a shared folder would let one student's code reach another's.
RUN chmod 700 /usr/local/lib/python3.11/site-packages/autograder && chmod 711 /tmp /var/tmp /run/lock

ENV CHAINRULE_CONTAINER=1 HOME=/private USER=instructor
WORKDIR /private/course
ENTRYPOINT ["docker-entrypoint.sh"]
CMD ["--help"]

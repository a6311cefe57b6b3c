# The node reporter, the pod probe and the cluster reporter. From the repository's root:
#   docker buildx build -f infra/docker/reporter.Dockerfile --platform linux/amd64,linux/arm64 -t REPOSITORY:0.1.0 --push .

# What this stage makes is plain JavaScript, so one build serves every architecture.
FROM --platform=$BUILDPLATFORM node:24-trixie-slim AS build
WORKDIR /src
COPY . .
RUN npm ci --ignore-scripts
RUN npm run bundle
RUN npm ci --ignore-scripts --omit=dev --workspace services/reporter

FROM node:24-trixie-slim
RUN apt-get update \
 && apt-get install -y --no-install-recommends ethtool iproute2 ipset iptables iputils-ping ipvsadm nftables wireguard-tools \
 && rm -rf /var/lib/apt/lists/*
# A copy has no file capabilities, with which ping would not start in a container that drops them all.
RUN install -D /usr/bin/ping /usr/local/bin/ping
WORKDIR /app
COPY --from=build /src/node_modules node_modules
COPY --from=build /src/package.json /src/dist/reporter.js ./
USER 65532:0
ENTRYPOINT ["node", "/app/reporter.js"]

# The node reporter, the pod probe and the cluster reporter. From the repository's root:
#   docker buildx build -f infra/docker/reporter.Dockerfile --platform linux/amd64,linux/arm64 -t REPOSITORY:0.1.0 --push .

# What this stage makes is plain JavaScript, so one build serves every architecture.
FROM --platform=$BUILDPLATFORM node:24-trixie-slim AS build
WORKDIR /src
COPY . .
RUN npm ci --ignore-scripts
RUN npm run bundle:reporter

FROM node:24-trixie-slim AS programs
RUN apt-get update \
 && apt-get install -y --no-install-recommends ethtool iproute2 ipset iptables iputils-ping ipvsadm nftables wireguard-tools
WORKDIR /src
COPY infra/docker/gather-programs.sh ./
RUN bash gather-programs.sh /src/root node bridge ethtool ip ipset ipvsadm nft ping ss wg \
 iptables-nft-save ip6tables-nft-save iptables-legacy-save ip6tables-legacy-save

# The node reporter runs as root on every node, so its image has no shell and no package manager.
FROM scratch
COPY --from=programs /src/root /
COPY --from=build /src/build/reporter /app
WORKDIR /app
ENV PATH=/usr/local/bin
USER 65532:0
ENTRYPOINT ["node", "/app/reporter.js"]

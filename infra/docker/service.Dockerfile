# The API, the dashboard and the workers. From the repository's root:
#   docker buildx build -f infra/docker/service.Dockerfile --platform linux/amd64,linux/arm64 -t REPOSITORY:0.1.0 --push .

# What this stage makes is JavaScript and WebAssembly, so one build serves every architecture.
FROM --platform=$BUILDPLATFORM node:24-trixie-slim AS build
WORKDIR /src
COPY . .
RUN npm ci --ignore-scripts
RUN npm run prepare
RUN npm ci --ignore-scripts --omit=dev --omit=optional

FROM node:24-trixie-slim
RUN install -d -o 65532 /data
WORKDIR /app
COPY --from=build /src/node_modules node_modules
COPY --from=build /src/migrations migrations
COPY --from=build /src/dist dist
COPY --from=build /src/package.json ./
ENV HOST=0.0.0.0 PODPATH_DATA_DIR=/data NODE_ENV=production
EXPOSE 8787
USER 65532:0
ENTRYPOINT ["node", "/app/dist/podpath.js"]
CMD ["serve"]

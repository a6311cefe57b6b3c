# The node reporter and the pod probe for Windows. Its last stage only copies, so it builds on Linux:
#   docker buildx build -f infra/docker/reporter-windows.Dockerfile --platform windows/amd64 -t REPOSITORY:0.1.0-windows-ltsc2022 --push .

# It must match the nodes' Windows Server release.
ARG WINDOWS=ltsc2022

FROM --platform=$BUILDPLATFORM node:24-trixie AS runtime
WORKDIR /node
RUN curl -fsSL --create-dirs -o win-x64/node.exe "https://nodejs.org/dist/v$NODE_VERSION/win-x64/node.exe" \
 && curl -fsSL "https://nodejs.org/dist/v$NODE_VERSION/SHASUMS256.txt" | grep ' win-x64/node.exe$' | sha256sum --check

FROM --platform=$BUILDPLATFORM node:24-trixie-slim AS build
WORKDIR /src
COPY . .
RUN npm ci --ignore-scripts
RUN npm run bundle

FROM mcr.microsoft.com/windows/nanoserver:$WINDOWS
COPY --from=runtime /node/win-x64/node.exe /app/
COPY --from=build /src/package.json /src/dist/reporter.js /app/
ENTRYPOINT ["C:/app/node.exe", "C:/app/reporter.js"]

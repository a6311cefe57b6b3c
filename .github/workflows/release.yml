# Publishes the images and the charts to this repository's own container registry, for a tag such as v0.1.0.
name: release

on:
  push:
    tags: ["v*.*.*"]

permissions:
  contents: read
  packages: write

jobs:
  version:
    runs-on: ubuntu-latest
    outputs:
      version: ${{ steps.names.outputs.version }}
      registry: ${{ steps.names.outputs.registry }}
    steps:
      - uses: actions/checkout@v4
      - id: names
        run: |
          version=$(jq -r .version package.json)
          if [ "v$version" != "$GITHUB_REF_NAME" ]; then
            echo "The tag is $GITHUB_REF_NAME, but package.json says $version." >&2
            exit 1
          fi
          echo "version=$version" >> "$GITHUB_OUTPUT"
          echo "registry=ghcr.io/${GITHUB_REPOSITORY_OWNER,,}" >> "$GITHUB_OUTPUT"

  images:
    needs: version
    runs-on: ubuntu-latest
    strategy:
      matrix:
        include:
          - { image: podpath, file: service, platforms: "linux/amd64,linux/arm64" }
          - { image: podpath-reporter, file: reporter, platforms: "linux/amd64,linux/arm64" }
          - { image: podpath-reporter, file: reporter-windows, platforms: windows/amd64, windows: ltsc2019 }
          - { image: podpath-reporter, file: reporter-windows, platforms: windows/amd64, windows: ltsc2022 }
          - { image: podpath-reporter, file: reporter-windows, platforms: windows/amd64, windows: ltsc2025 }
    steps:
      - uses: actions/checkout@v4
      - uses: docker/setup-qemu-action@v3
      - uses: docker/setup-buildx-action@v3
      - uses: docker/login-action@v3
        with:
          registry: ghcr.io
          username: ${{ github.actor }}
          password: ${{ github.token }}
      - uses: docker/build-push-action@v6
        with:
          context: .
          file: infra/docker/${{ matrix.file }}.Dockerfile
          platforms: ${{ matrix.platforms }}
          build-args: ${{ matrix.windows && format('WINDOWS={0}', matrix.windows) || '' }}
          tags: ${{ needs.version.outputs.registry }}/${{ matrix.image }}:${{ needs.version.outputs.version }}${{ matrix.windows && format('-windows-{0}', matrix.windows) || '' }}
          labels: org.opencontainers.image.source=${{ github.server_url }}/${{ github.repository }}
          push: true

  charts:
    needs: [version, images]
    runs-on: ubuntu-latest
    strategy:
      matrix:
        chart: [podpath, podpath-reporter]
    env:
      CHART: ${{ matrix.chart }}
      REGISTRY: ${{ needs.version.outputs.registry }}
      VERSION: ${{ needs.version.outputs.version }}
    steps:
      - uses: actions/checkout@v4
      - uses: azure/setup-helm@v4
      - name: Point the chart at its image, and push it
        env:
          TOKEN: ${{ github.token }}
        run: |
          yq --inplace '.image.repository = env(REGISTRY) + "/" + env(CHART)' "infra/helm/$CHART/values.yaml"
          helm package "infra/helm/$CHART" --version "$VERSION" --app-version "$VERSION"
          helm registry login ghcr.io --username "$GITHUB_ACTOR" --password-stdin <<< "$TOKEN"
          helm push "$CHART-$VERSION.tgz" "oci://$REGISTRY/charts"

# Publishes the images, the charts and the command line, for a tag such as v0.1.0. cosign signs each with this
# workflow's own identity, so there is no key to keep. docs/deploying.md shows how to verify them.
name: release

on:
  push:
    tags: ["v*.*.*"]

permissions:
  contents: read

defaults:
  run:
    # Naming the shell turns on pipefail.
    shell: bash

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
    permissions:
      contents: read
      packages: write
      id-token: write
    strategy:
      matrix:
        include:
          - { image: podpath, file: service, platforms: "linux/amd64,linux/arm64" }
          - { image: podpath-reporter, file: reporter, platforms: "linux/amd64,linux/arm64" }
          - { image: podpath-reporter, file: reporter-windows, platforms: windows/amd64, windows: ltsc2019 }
          - { image: podpath-reporter, file: reporter-windows, platforms: windows/amd64, windows: ltsc2022 }
          - { image: podpath-reporter, file: reporter-windows, platforms: windows/amd64, windows: ltsc2025 }
    env:
      IMAGE: ${{ needs.version.outputs.registry }}/${{ matrix.image }}
    steps:
      - uses: actions/checkout@v4
      - uses: docker/setup-qemu-action@v3
      - uses: docker/setup-buildx-action@v3
      - uses: sigstore/cosign-installer@v3
      - uses: docker/login-action@v3
        with:
          registry: ghcr.io
          username: ${{ github.actor }}
          password: ${{ github.token }}
      - id: build
        uses: docker/build-push-action@v6
        with:
          context: .
          file: infra/docker/${{ matrix.file }}.Dockerfile
          platforms: ${{ matrix.platforms }}
          build-args: ${{ matrix.windows && format('WINDOWS={0}', matrix.windows) || '' }}
          tags: ${{ env.IMAGE }}:${{ needs.version.outputs.version }}${{ matrix.windows && format('-windows-{0}', matrix.windows) || '' }}
          labels: org.opencontainers.image.source=${{ github.server_url }}/${{ github.repository }}
          # Each Linux platform's SBOM goes into the image's index, so the signature covers it.
          sbom: ${{ !matrix.windows }}
          push: true
      - name: Sign the image
        env:
          DIGEST: ${{ steps.build.outputs.digest }}
        run: cosign sign --yes "$IMAGE@$DIGEST"

  charts:
    needs: [version, images]
    runs-on: ubuntu-latest
    permissions:
      contents: read
      packages: write
      id-token: write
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
      - uses: sigstore/cosign-installer@v3
      # Helm and cosign both read Docker's credentials.
      - uses: docker/login-action@v3
        with:
          registry: ghcr.io
          username: ${{ github.actor }}
          password: ${{ github.token }}
      - name: Point the chart at its image
        run: yq --inplace '.image.repository = env(REGISTRY) + "/" + env(CHART)' "infra/helm/$CHART/values.yaml"
      - name: Have the service print the published chart in its install commands
        if: matrix.chart == 'podpath'
        run: yq --inplace '.env.PODPATH_REPORTER_CHART = "oci://" + env(REGISTRY) + "/charts/podpath-reporter"' infra/helm/podpath/values.yaml
      - name: Push and sign the chart
        run: |
          helm package "infra/helm/$CHART" --version "$VERSION" --app-version "$VERSION"
          helm push "$CHART-$VERSION.tgz" "oci://$REGISTRY/charts" 2>&1 | tee push.log
          digest=$(grep -oP '^Digest: \Ksha256:[0-9a-f]{64}' push.log)
          cosign sign --yes "$REGISTRY/charts/$CHART@$digest"

  # The dependencies' code runs here, so this job can neither sign nor publish.
  pack:
    needs: version
    runs-on: ubuntu-latest
    env:
      VERSION: ${{ needs.version.outputs.version }}
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: actions/setup-node@v4
        with:
          node-version: 24
      - name: Point `podpath check` at its image
        env:
          IMAGE: ${{ needs.version.outputs.registry }}/podpath-reporter:${{ needs.version.outputs.version }}
        run: yq --inplace '.image = env(IMAGE)' services/cli/src/check/release.json
      - name: Pack the command line, and list what it depends on
        run: |
          npm ci --ignore-scripts
          mkdir -p build/release
          npm pack --pack-destination build/release
          node scripts/sbom.js > "build/release/podpath-$VERSION.spdx.json"
      - uses: actions/upload-artifact@v4
        with:
          name: command-line
          path: build/release

  release:
    needs: [charts, pack]
    runs-on: ubuntu-latest
    permissions:
      contents: write
      id-token: write
    steps:
      - uses: actions/download-artifact@v4
        with:
          name: command-line
      - uses: sigstore/cosign-installer@v3
      - name: Sign the command line, and attach it to a GitHub release
        env:
          GH_TOKEN: ${{ github.token }}
          GH_REPO: ${{ github.repository }}
        run: |
          for file in podpath-*; do cosign sign-blob --yes --bundle "$file.bundle" "$file"; done
          gh release create "$GITHUB_REF_NAME" --verify-tag --generate-notes podpath-*

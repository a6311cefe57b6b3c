// Container images, built by buildah with no image registry.
import { execFileSync } from 'node:child_process';
import { existsSync, readdirSync, readFileSync, rmSync } from 'node:fs';
import { homedir } from 'node:os';
import { dirname, join } from 'node:path';
import { VERSION } from '@podpath/snapshot/wire';
import { program, TOOLS_DIR } from '../../../support/requirements.ts';
import { cached, entriesOf, hashOf } from './cache.ts';

export const ROOT = join(import.meta.dirname, '../../../..');

/** The commit of the last release, whose chart and image users upgrade from. */
const RELEASED_COMMIT = 'a4f552d';

const BASE_NAME = 'docker.io/library/node:24-trixie-slim';
const NODE_24 = `${TOOLS_DIR}-node24`;
const CA_BUNDLE = '/etc/ssl/certs/ca-certificates.crt';

export const PAUSE_IMAGE = 'registry.k8s.io/pause:3.10';

/** One image has all of these names. podpath reads a program's version from the tag of its image. */
export const ADDON_IMAGES = {
  kubeProxy: 'registry.k8s.io/kube-proxy:v1.34.3',
  coreDns: 'registry.k8s.io/coredns/coredns:v1.8.4',
  flannel: 'ghcr.io/flannel-io/flannel:v0.27.4',
  echo: 'example.test/echo:1',
};

/** The names in the manual's commands. */
export const REPORTER_REPOSITORY = 'registry.example.com/podpath-reporter';
export const SERVICE_REPOSITORY = 'registry.example.com/podpath';
export const RELEASED_REPORTER_REPOSITORY = 'registry.example.com/released/podpath-reporter';

export interface Image {
  names: string[];
  /** The path of an OCI archive. */
  archive: string;
}

/** Debian with conda-forge's Node 24 stands in for the image that the Dockerfiles start from. It is a store of buildah's. */
function base(): Promise<string> {
  return cached({
    kind: 'base',
    inputs: [...readdirSync(join(NODE_24, 'conda-meta')), readFileSync(CA_BUNDLE, 'utf8')],
    script: [
      `mirror=$(apt-get indextargets --format '$(REPO_URI)' 'Label: Debian' | sed -n 1p)`,
      'buildah="buildah --root $out/store --runroot $scratch/run --storage-driver overlay"',
      'debootstrap --variant=minbase trixie $scratch/root $mirror',
      'cd $scratch/root',
      'rm -rf var/cache/apt/archives/*.deb var/lib/apt/lists/* usr/share/{doc,info,locale,man}/* dev/*',
      `mkdir opt/node; cp -a ${NODE_24}/{bin,lib} opt/node; ln -s /opt/node/bin/{node,npm,npx} usr/local/bin`,
      `install -D -m 644 ${CA_BUNDLE} .${CA_BUNDLE}`,
      `printf '%s\\n' cafile=${CA_BUNDLE} prefer-offline=true audit=false fund=false update-notifier=false > root/.npmrc`,
      'echo force-unsafe-io > etc/dpkg/dpkg.cfg.d/unsafe-io',
      'container=$($buildah from scratch)',
      '$buildah add --quiet $container . /',
      '$buildah config --env PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin $container',
      `$buildah commit --quiet --rm --disable-compression $container ${BASE_NAME}`,
    ],
  });
}

const BUILD = [
  'buildah="buildah --root $scratch/store --runroot $scratch/run --storage-driver overlay"',
  'buildah="$buildah --storage-opt overlay.imagestore=$base/store"',
  'mkdir -p "$npm_cache"',
  '$buildah bud --isolation chroot --pull-never --volume "$npm_cache:/root/.npm" --file "$dockerfile" --tag built "$context"',
  '$buildah push --quiet --disable-compression built oci:$scratch/layout',
  'tar --create --file $out/image.tar --directory $scratch/layout .',
];

interface Build {
  kind: string;
  names: string[];
  inputs?: string[];
  /** Shell lines that set `context` and `dockerfile`. */
  prepare: string[];
}

async function build({ kind, names, inputs, prepare }: Build): Promise<Image> {
  const folder = await cached({
    kind,
    inputs,
    script: [...prepare, ...BUILD],
    env: { base: await base() },
    unhashedEnv: { checkout: ROOT, npm_cache: join(homedir(), '.npm') },
  });
  return { names, archive: join(folder, 'image.tar') };
}

function fromLines(kind: string, names: string[], lines: string[]): Promise<Image> {
  const prepare = [
    'context=$scratch/context dockerfile=$scratch/context/Dockerfile',
    `mkdir $context; cp ${program('busybox')} $context`,
    `cat > $dockerfile <<'END'\n${lines.join('\n')}\nEND`,
  ];
  return build({ kind, names, prepare });
}

export function pauseImage(): Promise<Image> {
  return fromLines('pause', [PAUSE_IMAGE], ['FROM scratch', 'COPY busybox /', 'CMD ["/busybox", "sleep", "inf"]']);
}

/** What kube-proxy, CoreDNS, flannel and the echo pods need around them. Their own programs come from the node. */
export function addonImage(): Promise<Image> {
  return fromLines('addon', Object.values(ADDON_IMAGES), [
    `FROM ${BASE_NAME}`,
    'RUN apt-get update && apt-get install -y --no-install-recommends conntrack iproute2 iptables iputils-ping nftables',
    'COPY busybox /usr/local/bin/',
  ]);
}

/** Covers the files that a build can see, so that editing a test or the manual builds nothing again. */
function hashOfContext(): string {
  const list = (...paths: string[]): string[] =>
    execFileSync('git', ['ls-files', '-z', '--cached', '--others', '--exclude-standard', ...paths], {
      cwd: ROOT,
      encoding: 'utf8',
      maxBuffer: Number.POSITIVE_INFINITY,
    }).split('\0');
  const files = [
    ...list(':!test', ':!docs', ':!infra/helm', ':!*.md', ':!*.test.ts'),
    ...list('test/incidents/captures'),
  ];
  const present = files.filter((file) => file && existsSync(join(ROOT, file)));
  return hashOf(present.sort().flatMap((file) => [file, readFileSync(join(ROOT, file))]));
}

async function fromCheckout(kind: 'reporter' | 'service', repository: string): Promise<Image> {
  const names = [`${repository}:${VERSION}`];
  const [last] = process.env.PODPATH_LAB_REUSE_IMAGES === 'true' ? entriesOf(kind) : [];
  if (last) return { names, archive: join(last, 'image.tar') };
  const prepare = [`context=$checkout dockerfile=$checkout/infra/docker/${kind}.Dockerfile`];
  const sources = hashOfContext();
  const image = await build({ kind, names, inputs: [sources], prepare });
  if (hashOfContext() === sources) return image;
  // The image may hold files from before and after the change, so it must not stay in the cache.
  rmSync(dirname(image.archive), { recursive: true, force: true });
  throw new Error(`The checkout changed while the ${kind}'s image was being built. Run the test again.`);
}

export function reporterImage(): Promise<Image> {
  return fromCheckout('reporter', REPORTER_REPOSITORY);
}

export function serviceImage(): Promise<Image> {
  return fromCheckout('service', SERVICE_REPOSITORY);
}

/** The files of the last release. The clone must have its commit. */
export function releasedCheckout(): Promise<string> {
  const script = [`git -C "$checkout" archive ${RELEASED_COMMIT} | tar --extract --directory $out`];
  return cached({ kind: 'sources', script, unhashedEnv: { checkout: ROOT } });
}

export async function releasedReporterImage(): Promise<Image> {
  const prepare = [`context=${await releasedCheckout()}`, 'dockerfile=$context/infra/docker/reporter.Dockerfile'];
  return build({ kind: 'released', names: [`${RELEASED_REPORTER_REPOSITORY}:0.1.0`], prepare });
}

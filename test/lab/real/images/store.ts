// Unpacking images is most of a node's start. So containerd unpacks them once, and every node shares the result.
import { SCRATCH } from '../../sandbox/namespace.ts';
import { writeFile } from '../../sandbox/shell.ts';
import { CONTAINERD_CONFIG, CONTAINERD_ROOT } from '../node-settings.ts';
import type { Image } from './build.ts';
import { cached } from './cache.ts';

const BLOBS = 'io.containerd.content.v1.content/blobs/sha256';
const LAYERS = 'io.containerd.snapshotter.v1.overlayfs/snapshots';
const DATABASES = 'io.containerd.metadata.v1.bolt/meta.db io.containerd.snapshotter.v1.overlayfs/metadata.db';

/** Another store, with one more image. It shares the files of the first by hard links. */
function withImage(store: string | undefined, { names, archive }: Image): Promise<string> {
  const ctr = 'ctr --namespace k8s.io images';
  const inherit = [
    `cp -al ${store}/. $out`,
    `for file in ${DATABASES}; do cp --remove-destination ${store}/$file $out/$file; done`,
  ];
  return cached({
    kind: 'store',
    script: [
      ...(store ? inherit : []),
      writeFile('/run/containerd.toml', CONTAINERD_CONFIG),
      `sed -i '/^disabled_plugins/s/]/, "io.containerd.grpc.v1.cri"]/' /run/containerd.toml`,
      'containerd --config /run/containerd.toml --root $out & containerd=$!',
      'until [ -S /run/containerd/containerd.sock ]; do kill -0 $containerd; sleep 0.1; done',
      `${ctr} import --digests --base-name example.test/imported ${archive}`,
      `imported=$(${ctr} list --quiet | grep ^example.test/imported)`,
      `${ctr} tag $imported ${names.join(' ')}`,
      `${ctr} remove $imported`,
      'kill $containerd; wait $containerd',
    ],
  });
}

/** A folder of containerd's with these images unpacked. Put first those that change least. */
export async function storeOf([first, ...rest]: [Image, ...Image[]]): Promise<string> {
  let store = await withImage(undefined, first);
  for (const image of rest) store = await withImage(store, image);
  return store;
}

/** Shell lines that give a node's containerd its own databases, and links to the store's layers, which it cannot change. */
export function adoptStore(store: string): string[] {
  const view = `${SCRATCH}/store`;
  return [
    `mkdir ${view}; mount -n --bind -o ro ${store} ${view}`,
    `(cd ${view}; cp --parents ${DATABASES} ${CONTAINERD_ROOT})`,
    ...[BLOBS, LAYERS].map(
      (folder) => `mkdir -p ${CONTAINERD_ROOT}/${folder}; ln -s ${view}/${folder}/* ${CONTAINERD_ROOT}/${folder}`,
    ),
  ];
}

import type { Container } from '@podpath/snapshot/wire';
import semver from 'semver';
import { type ClusterView, commonest, plainVersion } from '../../view/index.ts';

/** From the tag of its image, as `0.26.1`. */
export function versionOf({ image }: Container): string | undefined {
  const tag = image?.split('@')[0]?.split('/').at(-1)?.split(':')[1];
  return tag !== undefined && /^v?\d+\.\d+/.test(tag) ? plainVersion(tag) : undefined;
}

/** Also finds an agent that only enforces policy beside another CNI, or that runs in another's pod, as in Canal. */
export function agentVersion(view: ClusterView, image: RegExp): string | undefined {
  const versionIn = (workloads: readonly { containers?: Container[] }[] = []): string | undefined =>
    commonest(
      workloads.flatMap(({ containers = [] }) =>
        containers.filter((one) => image.test(one.image ?? '')).map(versionOf),
      ),
    );
  return versionIn(view.entries('daemonSets')) ?? versionIn(view.entries('pods'));
}

/** False where the version is unknown. */
export function isBefore(version: string | undefined, than: string): boolean {
  const known = semver.coerce(version);
  return known !== null && semver.lt(known, than);
}

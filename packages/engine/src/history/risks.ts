// Whether an upgrade that regressed one cluster lies ahead of another that is like it.
import type { Upgrade } from '../finding.ts';
import { commonest, compareText, distinct, listOf } from '../view/index.ts';
import { canCause, causesOf } from './blame.ts';
import type { Epoch } from './epochs.ts';
import { describeUpgrade, type UpgradeRecord } from './upgrades.ts';

export interface Exposure {
  nodes: string[];
  preconditions: string[];
  summary: string;
}

export interface Precedent<Cluster extends { name: string }> extends UpgradeRecord {
  cluster: Cluster;
}

const byNumbers = new Intl.Collator('en', { numeric: true }).compare;

/** The product, its major and minor version, and its distribution: `v1.31+k3s`, `Ubuntu 20.04`, `containerd://1.7`. */
function releaseLine(version: string): string {
  return (/^\D*\d+(\.\d+)?/.exec(version)?.[0] ?? version) + (/\+k3s|\+rke2|-eks/.exec(version)?.[0] ?? '');
}

function isAhead({ from, to }: Upgrade['changes'][number], running: string | undefined): boolean {
  if (running === undefined || running === from) return running === from;
  const hasPassedIt = releaseLine(to) === releaseLine(from) && byNumbers(running, to) >= 0;
  return releaseLine(running) === releaseLine(from) && !hasPassedIt;
}

/** Returns a check of another cluster's latest epochs, which passes over one that is unlike this, or has had the upgrade. */
export function exposureTo({
  upgrade,
  broke,
  cluster,
  network,
}: Precedent<{ name: string }>): (nodes: readonly Epoch[]) => Exposure | undefined {
  const causes = broke.flatMap(causesOf);
  const changes = upgrade.changes.filter((change) => canCause(change, causes));
  return (nodes) => {
    const hasHadIt = nodes.some(({ versions }) => changes.every(({ component, to }) => versions[component] === to));
    if (hasHadIt || network !== commonest(nodes.map((node) => node.network))) return undefined;
    const matches = nodes.flatMap(({ node, versions }) =>
      changes
        .filter((change) => isAhead(change, versions[change.component]))
        .map(({ component }) => ({ node, version: `${component} ${versions[component]}` })),
    );
    if (matches.length === 0) return undefined;
    const exposed = distinct(matches.map(({ node }) => node)).sort(compareText);
    return {
      nodes: exposed,
      preconditions: distinct([network, ...matches.map(({ version }) => version)]),
      summary: `${describeUpgrade({ changes })} caused ${listOf(broke)} in ${cluster.name}, and still lies ahead of ${listOf(exposed)}.`,
    };
  };
}

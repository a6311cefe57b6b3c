// Clusters times precedents is many risks, and each lists nodes. So only one page of them is ever worked out.
import { compareText, exposureTo, type Precedent } from '@podpath/engine';
import {
  type ClusterIdentity,
  latestEpochs,
  type OrgContext,
  type Page,
  type PageRequest,
  readUpgrades,
  regressedClusterIds,
  visibleClusterIdentities,
} from '@podpath/store';
import type { Risk } from '../schemas/history.ts';

/** An upgrade that did harm longer ago than this is no longer news to the rest of the fleet. */
const RISK_HORIZON_MS = 180 * 86_400_000;

/** A page ends early once it holds this much JSON. */
const MOST_BYTES_IN_A_PAGE = 4_000_000;

const byName = (a: ClusterIdentity, b: ClusterIdentity): number => compareText(a.name, b.name);

/** In the order of their risks, and without their lists of nodes. */
async function precedentsIn(ctx: OrgContext): Promise<Precedent<ClusterIdentity>[]> {
  const regressed = await regressedClusterIds(ctx, ctx.now() - RISK_HORIZON_MS);
  const fleet = await visibleClusterIdentities(ctx, { withArchived: true });
  const precedents: Precedent<ClusterIdentity>[] = [];
  for (const cluster of fleet.filter(({ id }) => regressed.has(id))) {
    for (const record of await readUpgrades(ctx, cluster)) {
      if (record.broke.length > 0)
        precedents.push({ ...record, upgrade: { ...record.upgrade, nodes: [] }, awaiting: [], cluster });
    }
  }
  return precedents.sort((a, b) => byName(a.cluster, b.cluster) || compareText(a.upgrade.id, b.upgrade.id));
}

function keyOf({ cluster, regressedCluster, upgrade }: Pick<Risk, 'cluster' | 'regressedCluster' | 'upgrade'>): string {
  return `${cluster.name} ${regressedCluster.name} ${upgrade.id}`;
}

async function* risksAfter(ctx: OrgContext, after: string): AsyncGenerator<Risk> {
  const checks = (await precedentsIn(ctx)).map((precedent) => ({ ...precedent, exposureOf: exposureTo(precedent) }));
  const fleet = checks.length > 0 ? await visibleClusterIdentities(ctx) : [];
  const wholeUpgrades = new Map<Risk['upgrade'], Risk['upgrade'] | undefined>();
  for (const cluster of fleet.sort(byName)) {
    const due = checks.filter(
      ({ cluster: regressedCluster, upgrade }) =>
        regressedCluster.id !== cluster.id && keyOf({ cluster, regressedCluster, upgrade }) > after,
    );
    const nodes = due.length > 0 ? [...(await latestEpochs(ctx, cluster)).values()] : [];
    for (const { cluster: regressedCluster, upgrade, lastChangeAt, broke, exposureOf } of due) {
      const exposure = exposureOf(nodes);
      if (!exposure) continue;
      if (!wholeUpgrades.has(upgrade)) {
        const records = await readUpgrades(ctx, regressedCluster, lastChangeAt);
        wholeUpgrades.set(upgrade, records.find((record) => record.upgrade.id === upgrade.id)?.upgrade);
      }
      const whole = wholeUpgrades.get(upgrade);
      if (whole) yield { cluster, ...exposure, regressedCluster, upgrade: whole, rules: broke };
    }
  }
}

export async function riskPage(ctx: OrgContext, { limit, cursor }: PageRequest): Promise<Page<Risk>> {
  const rows: Risk[] = [];
  let bytes = 0;
  for await (const risk of risksAfter(ctx, cursor?.key ?? '')) {
    const last = rows.at(-1);
    if (last && (rows.length === limit || bytes > MOST_BYTES_IN_A_PAGE)) return { rows, next: { key: keyOf(last) } };
    rows.push(risk);
    bytes += JSON.stringify(risk).length;
  }
  return { rows };
}

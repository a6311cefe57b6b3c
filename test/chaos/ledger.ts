// What the service was told and what it said, kept outside it. Each audit returns what does not add up, in words.
import { isDeepStrictEqual } from 'node:util';
import type { Manifest } from '@podpath/snapshot/wire';
import {
  CLUSTER_SOURCE,
  type Cluster,
  claimChunks,
  clusters,
  type Database,
  hashesIn,
  manifestsAt,
  missingChunks,
  type OrgContext,
  sourceHistory,
  systemContext,
} from '@podpath/store';
import { eq } from 'drizzle-orm';
import type { Acknowledged, Fault } from '../fleet/index.ts';

export interface Injected {
  cluster: string;
  node: string;
  rule: Fault;
}

/** One request to the receiver, whether it was accepted or not. */
export interface Attempt {
  id: string;
  body: string;
  type: string;
  cluster: string;
  accepted: boolean;
}

export interface Incident {
  id: string;
  status: string;
  cluster: { name: string };
  finding: { rule: string; nodes: string[] };
}

function factsThatDiffer(sent: Manifest, stored: Manifest = {}): string[] {
  return Object.entries(sent).flatMap(([fact, ref]) => (isDeepStrictEqual(ref, stored[fact]) ? [] : fact));
}

async function auditCluster(ctx: OrgContext, cluster: Cluster, acknowledged: Acknowledged[]): Promise<string[]> {
  const moments = await ctx.db.select().from(sourceHistory).where(eq(sourceHistory.clusterId, cluster.id));
  const problems: string[] = [];
  for (const { node: source = CLUSTER_SOURCE, change } of acknowledged) {
    const what = `${cluster.name}: change ${change.sequence} of ${source || 'the cluster reporter'}`;
    const stored = moments.filter((moment) => moment.source === source && moment.sequence === change.sequence);
    if (stored.length !== 1) problems.push(`${what} is in the history ${stored.length} times`);
    for (const { at } of stored) {
      const then = (await manifestsAt(ctx, cluster, [source], at)).get(source);
      problems.push(...factsThatDiffer(change.facts, then?.manifest).map((fact) => `${what} has lost its ${fact}`));
    }
  }
  const manifests = acknowledged.map(({ change }) => change.facts);
  const kept = await claimChunks(ctx, cluster, [...new Set(manifests.flatMap(hashesIn))]);
  return [...problems, ...missingChunks(manifests, kept).map((hash) => `${cluster.name}: chunk ${hash} is missing`)];
}

export class Ledger {
  readonly changes: Acknowledged[] = [];
  readonly faults: Injected[] = [];
  readonly attempts: Attempt[] = [];

  /** The ids of the accepted messages. */
  get alerts(): Set<string> {
    return new Set(this.attempts.filter(({ accepted }) => accepted).map(({ id }) => id));
  }

  attemptsAt(cluster: string, type: 'opened' | 'resolved'): Attempt[] {
    return this.attempts.filter((attempt) => attempt.cluster === cluster && attempt.type === `incident.${type}`);
  }

  hasArrived(cluster: string, type: 'opened' | 'resolved'): boolean {
    return this.attemptsAt(cluster, type).some(({ accepted }) => accepted);
  }

  /** Every acknowledged change is in the history once, with all that it said. */
  async auditChanges(db: Database): Promise<string[]> {
    const stored = await db.select().from(clusters);
    const problems: string[] = [];
    for (const name of new Set(this.changes.map(({ cluster }) => cluster))) {
      const cluster = stored.find((candidate) => candidate.name === name);
      if (!cluster) return [`${name} is gone`];
      const own = this.changes.filter((acknowledged) => acknowledged.cluster === name);
      problems.push(...(await auditCluster(systemContext({ db, now: Date.now }, cluster.orgId), cluster, own)));
    }
    return problems;
  }

  /** A cluster has one fault at most, and as many incidents. */
  auditIncidents(incidents: Incident[]): string[] {
    const faulty = this.faults.map(({ cluster }) => cluster);
    const alarmed = incidents.map(({ cluster }) => cluster.name);
    return [...new Set([...faulty, ...alarmed])].flatMap((cluster) => {
      const [faults, found] = [faulty, alarmed].map((names) => names.filter((name) => name === cluster).length);
      return faults === found ? [] : `${cluster} has ${found} incidents for ${faults} faults`;
    });
  }

  /** Each fault's opening and resolution have arrived, in that order, and every try at one was the same message. */
  auditAlerts(): string[] {
    return this.faults.flatMap(({ cluster }) => {
      const problems: string[] = [];
      for (const type of ['opened', 'resolved'] as const) {
        if (!this.hasArrived(cluster, type)) problems.push(`${cluster}: incident.${type} never arrived`);
        const versions = new Set(this.attemptsAt(cluster, type).map(({ id, body }) => id + body));
        if (versions.size > 1) problems.push(`${cluster}: incident.${type} was repeated with another id or body`);
      }
      const first = this.attempts.find((attempt) => attempt.cluster === cluster && attempt.accepted);
      if (first && first.type !== 'incident.opened') problems.push(`${cluster}: ${first.type} arrived first`);
      return problems;
    });
  }
}

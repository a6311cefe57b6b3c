import { DEFAULT_GRACE, planFor, type Roster, ringPosition } from '@podpath/engine/replies';
import type { NodeReport, ReportReply } from '@podpath/snapshot/wire';
import { type Cluster, loadRoster, type OrgContext, type StoredRoster } from '@podpath/store';
import { RecentLookups } from '../http/recent.ts';

/** Under 30 s with room for a slow request. */
const QUIET_SECONDS = 25;

/** Under overload. It leaves time to retry a lost report before the node counts as stale. */
const OVERLOADED_QUIET_SECONDS = 70;

/** A reporter shortens each wait by up to a twentieth, so one that keeps its turn comes this much early at most. */
const EARLY_SECONDS = 4;

/** For a node whose plan is about to change, or whose change the engine may want to see confirmed. */
const SOON_SECONDS = 3;

const NO_ROSTER: Roster = { members: [], dnsEndpoints: [] };

/**
 * Under overload each source reports at its own second of the cycle. If all were merely told to wait longer, the fleet
 * would go on reporting within the same 25 s of each cycle, and as fast as before.
 */
export function secondsToOwnTurn(source: string, now: number): number {
  const cycle = OVERLOADED_QUIET_SECONDS;
  const toTurn = cycle - (Math.floor(now / 1000 + ringPosition(source)) % cycle);
  if (toTurn >= QUIET_SECONDS) return toTurn;
  // No wait may be shorter than the usual one, or much over a cycle. So a source that has come early for its turn
  // takes the next, and one whose turn is merely too near reaches the next in two steps.
  return toTurn <= EARLY_SECONDS ? toTurn + cycle : Math.ceil((toTurn + cycle) / 2);
}

/** A cluster with a short grace for silence hears from its reporters four times within it. */
export function quietReply({ grace }: Cluster, seconds = QUIET_SECONDS): ReportReply {
  const { silentSeconds = DEFAULT_GRACE.silentSeconds } = grace;
  return { nextReportSeconds: Math.min(seconds, silentSeconds / 4) };
}

/** Hands each node its probe plan, from the roster of its cluster's last evaluation. */
export class Planner {
  readonly #rosters: RecentLookups<StoredRoster | undefined>;

  constructor(now: () => number) {
    this.#rosters = new RecentLookups(2000, now);
  }

  async replyTo(
    ctx: OrgContext,
    cluster: Cluster,
    report: NodeReport,
    { nextReportSeconds }: ReportReply,
    isOverloaded: boolean,
  ): Promise<ReportReply> {
    const stored = await this.#rosterOf(ctx, cluster);
    const plan = planFor(stored?.roster ?? NO_ROSTER, report.node, ctx.now());
    const soon = plan.peers.length === 0 || Boolean(report.changes?.length);
    return {
      nextReportSeconds: soon ? Math.min(SOON_SECONDS, nextReportSeconds) : nextReportSeconds,
      plan: plan.id === report.planId ? undefined : { ...plan, key: cluster.probeKey },
      unhurried: (isOverloaded && stored?.isUrgent === false) || undefined,
    };
  }

  /** Undefined while the cluster has a failure to judge or confirm. */
  async settledRoster(ctx: OrgContext, cluster: Cluster): Promise<Roster | undefined> {
    const stored = await this.#rosterOf(ctx, cluster);
    return stored?.isUrgent === false ? stored.roster : undefined;
  }

  #rosterOf(ctx: OrgContext, cluster: Cluster): Promise<StoredRoster | undefined> {
    return this.#rosters.get(cluster.id, async (known) => loadRoster(ctx, cluster, await known));
  }
}

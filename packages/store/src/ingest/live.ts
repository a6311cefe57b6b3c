// A report that is not quiet. Its changes, their history and the call for an evaluation commit together.
import { type Manifest, manifestDigest, type Setting } from '@podpath/snapshot/wire';
import { and, eq, ne } from 'drizzle-orm';
import { inTransaction, type OrgContext } from '../context.ts';
import { type Haste, raiseRevision } from '../evaluation/revisions.ts';
import { Refusal } from '../refusal.ts';
import { CLUSTER_SOURCE, lastSeen, sources } from '../schema/index.ts';
import { type FactRows, latestMomentOf, type NewMoment, writeFacts, writeMoments } from '../state/history.ts';
import { applyChanges, diffManifests, emptyManifest, type SourceManifest } from '../state/manifests.ts';
import type { Cluster } from '../tenancy/clusters.ts';
import { readChunks } from './chunks.ts';
import { type Heartbeat, silenceMoment } from './last-seen.ts';
import { hasReportedBefore, storeLateChange, type TimedChange } from './late.ts';
import { type CurrentSource, checkNodeCount, isReporting, lockCurrent } from './sources.ts';

const CONNTRACK_LIMIT = 'net.netfilter.nf_conntrack_max';
const CONNTRACK_NEARLY_FULL = 0.9;

/** A change that is older than this on arrival has been missed by evaluations of its time. */
const LATE_AFTER_MS = 10_000;

export interface LiveReport extends Heartbeat {
  reporterVersion: string;
  /** Oldest first. Their chunks are already stored. */
  changes: TimedChange[];
  haste?: Haste;
}

interface Replay {
  state: SourceManifest;
  changedAt: number;
  facts: FactRows[];
  moments: NewMoment[];
}

/** Works out where new changes lead. Their times only ever move forward, so the present is always the latest row. */
function replay(report: LiveReport, changes: TimedChange[], current: CurrentSource | undefined, now: number): Replay {
  const { source, processId, gauges, remoteAddress } = report;
  const result: Replay = {
    state: current?.state ?? emptyManifest(),
    changedAt: current?.state.changedAt ?? 0,
    facts: [],
    moments: [],
  };
  for (const change of changes) {
    const at = Math.max(change.at, result.changedAt + 1);
    const changed = change.full
      ? diffManifests(result.state.manifest, change.facts)
      : new Map(Object.entries(change.facts));
    // The report's digest vouches only for the state after its last change.
    const whole = change.full ?? change === changes.at(-1);
    const arrivedAt = now - at > LATE_AFTER_MS ? now : undefined;
    const { sequence } = change;
    result.state = applyChanges(result.state, changed, at);
    result.changedAt = at;
    result.facts.push({ source, at, changes: changed });
    result.moments.push({
      source,
      at,
      presence: 'reporting',
      processId,
      sequence,
      whole,
      gauges,
      remoteAddress,
      arrivedAt,
    });
  }
  return result;
}

async function conntrackMarkOf(tx: OrgContext, cluster: Cluster, { sysctls }: Manifest): Promise<number | null> {
  if (!Array.isArray(sysctls)) return null;
  const settings = [...(await readChunks(tx, cluster, sysctls)).values()].flat() as Setting[];
  const limit = Number(settings.find(({ key }) => key === CONNTRACK_LIMIT)?.value);
  return Number.isSafeInteger(limit) && limit > 0 ? Math.ceil(limit * CONNTRACK_NEARLY_FULL) : null;
}

/** Whether another process has taken over this source and is still reporting, as when a pod is being replaced. */
async function isSuperseded(
  tx: OrgContext,
  cluster: Cluster,
  report: LiveReport,
  current: CurrentSource,
): Promise<boolean> {
  if (current.state.processId === report.processId || !isReporting(cluster, current.seen, tx.now())) return false;
  const lastChange = report.changes.at(-1);
  return (lastChange && lastChange.at < current.state.processSince) || hasReportedBefore(tx, cluster, report);
}

async function storeLate(
  tx: OrgContext,
  cluster: Cluster,
  report: LiveReport,
  changes: TimedChange[],
): Promise<boolean> {
  let stored = false;
  for (const change of changes) stored = (await storeLateChange(tx, cluster, report, change)) || stored;
  if (stored) await raiseRevision(tx, cluster.id);
  return stored;
}

async function storePresent(
  tx: OrgContext,
  cluster: Cluster,
  report: LiveReport,
  current: CurrentSource | undefined,
  { state, changedAt, facts, moments }: Replay,
): Promise<boolean> {
  const now = tx.now();
  const { source, processId, digest, reporterVersion, gauges = null, samples = null, remoteAddress = null } = report;
  const key = { clusterId: cluster.id, source };
  const sysctlsChanged = !current?.seen.processId || facts.some(({ changes }) => changes.has('sysctls'));
  const conntrackMark = sysctlsChanged
    ? await conntrackMarkOf(tx, cluster, state.manifest)
    : current.seen.conntrackMark;
  const conntrackHigh = conntrackMark !== null && (gauges?.conntrackCount ?? 0) >= conntrackMark;
  const seen = {
    at: now,
    processId,
    digest,
    reporterVersion,
    gauges,
    samples,
    remoteAddress,
    conntrackMark,
    conntrackHigh,
  };
  await tx.db
    .insert(lastSeen)
    .values({ ...key, ...seen })
    .onConflictDoUpdate({ target: [lastSeen.clusterId, lastSeen.source], set: seen });

  const sameProcess = current?.state.processId === processId ? current.state : undefined;
  const wasSilent = current?.seen.processId && !isReporting(cluster, current.seen, now);
  const isNews = moments.length > 0 || !sameProcess || wasSilent || conntrackHigh !== current?.seen.conntrackHigh;
  if (!isNews) return false;

  const silence = wasSilent ? silenceMoment(current.seen, current.state.changedAt) : undefined;
  const heardAt = Math.max(now, changedAt + 1);
  const heard: NewMoment = { source, at: heardAt, presence: 'reporting', whole: true, gauges, remoteAddress };
  const [first = heard] = moments;
  await writeFacts(tx, cluster, facts);
  await writeMoments(tx, cluster, [...(silence && silence.at < first.at ? [silence] : []), first, ...moments.slice(1)]);
  const present = {
    manifest: state.manifest,
    since: state.since,
    processId,
    sequence: moments.at(-1)?.sequence ?? sameProcess?.sequence ?? -1,
    processSince: sameProcess?.processSince ?? first.at,
    // A mere repeat must not push back the time of a change that is still on its way.
    changedAt: moments.at(-1)?.at ?? sameProcess?.changedAt ?? heardAt,
    revision: await raiseRevision(tx, cluster.id, report.haste),
  };
  await tx.db
    .insert(sources)
    .values({ ...key, ...present })
    .onConflictDoUpdate({ target: [sources.clusterId, sources.source], set: present });
  return true;
}

/** A source that was ended comes back after its end, and only while the cluster has room for it. */
async function admitSource(
  tx: OrgContext,
  cluster: Cluster,
  report: LiveReport,
  maxNodes: number,
): Promise<TimedChange[]> {
  if (report.source !== CLUSTER_SOURCE) {
    const nodes = and(eq(lastSeen.clusterId, cluster.id), ne(lastSeen.source, CLUSTER_SOURCE));
    checkNodeCount((await tx.db.$count(lastSeen, nodes)) + 1, maxNodes);
  }
  const endedAt = await latestMomentOf(tx, cluster, report.source);
  return report.changes.map((change) => ({ ...change, at: Math.max(change.at, endedAt + 1) }));
}

/** Returns whether the report calls for an evaluation. A repeat changes nothing. */
export function storeLiveReport(
  ctx: OrgContext,
  cluster: Cluster,
  report: LiveReport,
  maxNodes: number,
): Promise<boolean> {
  return inTransaction(ctx, async (tx) => {
    const current = await lockCurrent(tx, cluster, report.source);
    if (current && (await isSuperseded(tx, cluster, report, current))) {
      return storeLate(
        tx,
        cluster,
        report,
        report.changes.filter(({ at }) => at < current.state.processSince),
      );
    }
    const changes = current ? report.changes : await admitSource(tx, cluster, report, maxNodes);
    const applied = current?.state.processId === report.processId ? current.state.sequence : -1;
    const old = changes.filter(({ sequence }) => sequence <= applied);
    const replayed = replay(report, changes.slice(old.length), current, tx.now());
    const inStep = manifestDigest(replayed.state.manifest) === report.digest;
    // A report of old changes alone describes an old state, so its digest says nothing about the present.
    if (!inStep && (old.length === 0 || old.length < changes.length)) {
      throw new Refusal('state-unknown', 'The service holds another state than the digest says. Send a full change.');
    }
    const movedOn = inStep && (await storePresent(tx, cluster, report, current, replayed));
    return (await storeLate(tx, cluster, report, old)) || movedOn;
  });
}
